package ui

import (
	"strconv"
	"time"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/app"
	"tfapp.dev/tfapp/pkg/state"
)

// History shows an app's past deploys.
func (u *UI) History(history []app.Deploy) {
	deploys := mapped(history, newDeployDocument)
	u.tabular(func(p *page) {
		p.table(mapped(deploys, func(d deployDocument) row {
			took := ""
			if !d.FinishedAt.IsZero() {
				took = d.FinishedAt.Sub(d.StartedAt).String()
			}
			return newRow(d.style(), strconv.Itoa(d.Serial), timestamp(d.StartedAt), took, d.Command, d.By, d.Status, d.Summary, d.Error)
		}), "Serial", "Started", "Took", "Command", "By", "Status", "Summary", "Error")
	}, func(d *document) { d.History = deploys }, func() kappTable { return kappHistory(u.App, history) })
}

// Snapshots shows a Terraform's earlier states, without their content.
func (u *UI) Snapshots(snapshots []*state.Snapshot) {
	states := mapped(snapshots, func(s *state.Snapshot) snapshotDocument { return snapshotDocument{s.Number, s.Info, s.Run} })
	u.result(func(p *page) {
		p.table(mapped(states, func(s snapshotDocument) row {
			return newRow(plain, strconv.Itoa(s.Number), strconv.FormatInt(s.Serial, 10), strconv.Itoa(s.Resources), s.Lineage, describeRun(s.Run))
		}), "Number", "Serial", "Resources", "Lineage", "Run")
	}, func(d *document) { d.States = states })
}

type deployDocument struct {
	Serial     int       `json:"serial"`
	Command    string    `json:"command"`
	By         string    `json:"by"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	Status     string    `json:"status"`
	Summary    string    `json:"summary,omitempty"`
	Error      string    `json:"error,omitempty"`
}

func newDeployDocument(d app.Deploy) deployDocument {
	return deployDocument{d.Serial, d.Command, d.By, d.StartedAt, d.FinishedAt, verdict(!d.FinishedAt.IsZero(), d.Error), d.Summary, d.Error}
}

func (d deployDocument) style() style {
	if d.Error != "" {
		return red
	}
	return plain
}

type snapshotDocument struct {
	Number int `json:"number"`
	apis.StateInfo
	Run *apis.Run `json:"run,omitempty"`
}

// verdict says how a deploy or a run ended. One that still runs cannot be told from one that was killed.
func verdict(finished bool, failure string) string {
	switch {
	case failure != "":
		return "failed"
	case finished:
		return "succeeded"
	}
	return "unfinished"
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
