package app

import (
	"strings"
	"time"
)

const (
	historyLength = 50
	errorLength   = 500
	// clockSlack covers times that are cut to the second, and API servers whose clocks differ.
	clockSlack = 5 * time.Second
)

// Deploy is one command that changed an app, or set out to.
type Deploy struct {
	Serial int `json:"serial"`
	// Command is deploy, delete, rename, run, state or "state push".
	Command   string    `json:"command"`
	By        string    `json:"by"`
	StartedAt time.Time `json:"startedAt"`
	// FinishedAt is zero while the command runs, and after it was killed.
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	// Summary says what was planned.
	Summary string `json:"summary,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Start opens a new item in the history, and drops the oldest ones.
func (r *Record) Start(command, by, summary string) {
	r.Serial++
	r.History = append(r.History, Deploy{Serial: r.Serial, Command: command, By: by, StartedAt: now(), Summary: summary})
	r.History = r.History[max(0, len(r.History)-historyLength):]
}

// Finish closes the item that Start opened, with the first line of the error, if any.
func (r *Record) Finish(err error) {
	last := &r.History[len(r.History)-1]
	last.FinishedAt = now()
	if err != nil {
		line, _, _ := strings.Cut(err.Error(), "\n")
		last.Error = strings.ToValidUTF8(line[:min(len(line), errorLength)], "")
	}
}

// AtRestSince reports whether the last command had ended by a time on the API server's clock.
func (r *Record) AtRestSince(moment time.Time) bool {
	return len(r.History) > 0 && !r.History[len(r.History)-1].FinishedAt.IsZero() && moment.Sub(r.written) > clockSlack
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
