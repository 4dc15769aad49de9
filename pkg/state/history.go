package state

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/kube"
)

const (
	// HistoryLength is how many snapshots are kept.
	HistoryLength = 10

	// snapshotLabel is on a snapshot's head and parts, and holds its number.
	snapshotLabel = "tfapp.dev/snapshot"
	// contentLabel is on its head, and tells whether it is of a given state.
	contentLabel = "tfapp.dev/content"
)

// Snapshot is a state as a run left it.
type Snapshot struct {
	// Number rises by one with each snapshot of a Terraform.
	Number  int            `json:"number"`
	Info    apis.StateInfo `json:"info"`
	Run     *apis.Run      `json:"run,omitempty"`
	TFState string         `json:"tfstate"`
}

func (s Store) snapshots() kube.Selector {
	return kube.Selector{Labels: s.selector() + "," + contentLabel}
}

// History returns the snapshots, the oldest first. A damaged one is left out.
func (s Store) History(ctx context.Context) ([]*Snapshot, error) {
	heads, err := s.Client.Secrets(s.Namespace).List(ctx, s.snapshots())
	if err != nil {
		return nil, err
	}
	var history []*Snapshot
	for _, head := range heads {
		snapshot, err := Blob[Snapshot]{Client: s.Client, Namespace: s.Namespace, Name: head.Name}.Open(ctx, head)
		if err != nil && !errors.Is(err, ErrDamaged) {
			return nil, err
		}
		if snapshot != nil {
			history = append(history, snapshot)
		}
	}
	slices.SortFunc(history, func(a, b *Snapshot) int { return a.Number - b.Number })
	return history, nil
}

// Archive adds a state to the history and drops the oldest, unless it is the latest there already.
func (s Store) Archive(ctx context.Context, state *State) error {
	if state == nil || state.TFState == "" {
		return nil
	}
	heads, err := s.Client.Metadata(kube.Secrets, s.Namespace).List(ctx, s.snapshots())
	if err != nil {
		return err
	}
	latest, content := 0, ""
	for _, head := range heads {
		if number, _ := strconv.Atoi(head.Labels[snapshotLabel]); number > latest {
			latest, content = number, head.Labels[contentLabel]
		}
	}
	if content == contentOf(state.TFState) {
		return nil
	}
	next := &Snapshot{Number: latest + 1, Info: state.Info, Run: state.LastRun, TFState: state.TFState}
	if err := s.keep(ctx, next); err != nil || len(heads) < HistoryLength {
		return err
	}
	tooOld := s.selector() + "," + snapshotLabel + "<" + strconv.Itoa(next.Number-HistoryLength+1)
	return s.Client.Secrets(s.Namespace).DeleteAll(ctx, kube.Selector{Labels: tooOld})
}

// Inherit copies the history of another store.
func (s Store) Inherit(ctx context.Context, from Store) error {
	history, err := from.History(ctx)
	for _, snapshot := range history {
		err = errors.Join(err, s.keep(ctx, snapshot))
	}
	return err
}

func (s Store) keep(ctx context.Context, snapshot *Snapshot) error {
	number := strconv.Itoa(snapshot.Number)
	blob := Blob[Snapshot]{
		Client: s.Client, Namespace: s.Namespace, Name: s.Prefix() + "-history-" + number,
		Labels: s.Labels(), HeadLabels: map[string]string{contentLabel: contentOf(snapshot.TFState)},
	}
	blob.Labels[snapshotLabel] = number
	return (&Writer[Snapshot]{blob: blob, Grow: true, New: true}).Write(ctx, snapshot)
}

func contentOf(tfstate string) string { return checksum([]byte(tfstate))[:32] }
