package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/app"
	"tfapp.dev/tfapp/pkg/diff"
	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/resources"
	"tfapp.dev/tfapp/pkg/value"
)

const finishTimeout = 15 * time.Second

// session is the part of a command that writes. No lock is held while a person reads, and none is
// taken by a deploy that has nothing to do.
type session struct {
	once sync.Once
	err  error
	// held is the app's lock. It may be read once locking is over.
	held    *kube.Held
	locking sync.WaitGroup
	// started is set once the record has this command in its history.
	started bool
	summary string
	// complete is set when the app is all that the files say.
	complete bool

	saving    sync.Mutex
	forgotten map[string]bool

	mu           sync.Mutex
	fingerprints app.Fingerprints
	states       map[string]apis.StateInfo
}

// remember notes an object as it was left.
func (s *session) remember(fingerprint app.Fingerprint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fingerprints == nil {
		s.fingerprints = app.Fingerprints{}
	}
	s.fingerprints[fingerprint] = true
}

// expect notes the state that a Terraform has from now on. The zero StateInfo expects none.
func (s *session) expect(key resources.Key, info apis.StateInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.states == nil {
		s.states = map[string]apis.StateInfo{}
	}
	s.states[qualified(key)] = info
}

// forget stops expecting a Terraform's state, and saves that at once: the state is about to go, and
// after a kill it must not look lost.
func (p *pipeline) forget(ctx context.Context, key resources.Key) error {
	s := &p.session
	s.expect(key, apis.StateInfo{})
	s.saving.Lock()
	defer s.saving.Unlock()
	if s.forgotten[qualified(key)] { // one write serves all that waited for the last
		return nil
	}
	forgotten := s.unexpected()
	record := *p.record
	record.States = maps.Clone(record.States)
	maps.DeleteFunc(record.States, func(name string, _ apis.StateInfo) bool { return forgotten[name] })
	err := p.store().Save(ctx, &record)
	if err == nil {
		s.forgotten = forgotten
	}
	return err
}

// unexpected names the Terraforms that are to have no state.
func (s *session) unexpected() map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := map[string]bool{}
	for name, info := range s.states {
		if info == (apis.StateInfo{}) {
			names[name] = true
		}
	}
	return names
}

// changesRecord reports whether the record must be written even if no object is.
func (p *pipeline) changesRecord() bool {
	if p.command == deleteCommand {
		return p.record.Exists() && !p.isPartial()
	}
	return !p.record.Exists() || p.configText != value.JSON(p.record.Config) ||
		!labels.Equals(p.record.Labels, labels.Merge(p.record.Labels, p.options.Labels))
}

func (p *pipeline) lock(ctx context.Context) (err error) {
	if p.session.held == nil {
		p.session.held, err = p.appLock().Acquire(ctx, p.holder())
	}
	return p.explainLock(err)
}

// begin must precede every write. Only the first call does anything.
func (p *pipeline) begin(ctx context.Context) error {
	p.session.once.Do(func() { p.session.err = p.start(ctx) })
	return p.session.err
}

func (p *pipeline) start(ctx context.Context) error {
	if err := p.Client.Require(ctx, p.permissions()); err != nil {
		return err
	}
	if p.selector() != "" {
		return nil
	}
	if err := p.makeHome(ctx); err != nil {
		return err
	}
	p.session.locking.Wait()
	if err := p.lock(ctx); err != nil {
		return err
	}
	lost := p.session.held.Lost
	context.AfterFunc(lost, func() { p.stop(context.Cause(lost)) })

	if err := p.openRecord(ctx); err != nil {
		return err
	}
	p.session.started = true
	for _, leftover := range p.leftovers {
		leftover.Remove()
	}
	return p.installCRD(ctx)
}

// openRecord enters this command in the record, unless another has changed the app since the plan began.
func (p *pipeline) openRecord(ctx context.Context) error {
	planned := p.record.Serial
	// Widened first, so that whatever a killed command has created is looked for.
	p.record.Kinds, p.record.Reads = p.kinds, value.Union(p.record.Reads, p.foreignReads())
	p.record.Config, p.record.Labels = p.config, labels.Merge(p.record.Labels, p.options.Labels)
	p.record.Start(string(p.command), kube.Whoami(), p.session.summary)
	if err := p.store().Swap(ctx, p.record); !apierrors.IsConflict(err) {
		return err
	}
	current, err := p.store().Read(ctx)
	if err != nil {
		return err
	}
	if current.Serial != planned {
		by := "another command"
		if len(current.History) > 0 {
			by = current.History[len(current.History)-1].By
		}
		return fmt.Errorf("app %s was changed by %s while this plan was made; nothing was applied, so run the command again", p.Name, by)
	}
	return p.store().Save(ctx, p.record)
}

// makeHome creates the app's own namespace, which must be there for the lock and the record.
func (p *pipeline) makeHome(ctx context.Context) error {
	home := p.objectNodes[keyOf(kube.Namespaces, "", p.Client.Namespace)]
	if home == nil || home.action != diff.Create {
		return nil
	}
	if !home.rendered.Known() {
		return home.Errorf("the app's own namespace comes before all else, so it cannot wait for a reference")
	}
	if err := home.put(ctx); err != nil {
		return home.locate(err)
	}
	home.noteResult()
	return nil
}

// leaveHome ends the session early, because the namespace that holds it is about to go.
func (p *pipeline) leaveHome(ctx context.Context) error {
	p.runners.Close()
	held := p.session.held
	p.session.held, p.session.started = nil, false
	return held.Release(ctx)
}

// finish saves what the command learnt, and gives up the lock.
func (p *pipeline) finish(ctx context.Context, outcome error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	s := &p.session
	if s.locking.Wait(); s.held == nil {
		if s.complete && p.command == deployCommand && p.record.Exists() && p.updateRecord() {
			_ = p.store().Swap(ctx, p.record) // it only saves the next deploy some requests
		}
		return nil
	}
	var err error
	switch {
	case !s.started || s.held.Lost.Err() != nil:
	case s.complete && (p.command == deleteCommand || p.command == renameCommand):
		err = p.store().Delete(ctx)
	default:
		p.updateRecord()
		p.record.Finish(outcome)
		err = p.store().Save(ctx, p.record)
	}
	return errors.Join(err, s.held.Release(ctx))
}

// updateRecord brings the record up to date, and reports whether that changed it. Only a complete
// deploy may narrow it.
func (p *pipeline) updateRecord() bool {
	s, record := &p.session, p.record
	before := *record
	record.States = maps.Clone(record.States)
	maps.Copy(record.States, s.states)
	if s.complete {
		record.Kinds, record.Reads, record.Fingerprints = p.desired, p.foreignReads(), s.fingerprints
		for key, stored := range p.states {
			if p.removals.steps[key] == nil && stored.App() == string(p.Label()) { // pushed, and yet to be deployed
				record.Kinds.Add(apis.TerraformKind, key.Namespace)
			}
		}
		maps.DeleteFunc(record.States, func(name string, _ apis.StateInfo) bool { _, seen := s.states[name]; return !seen })
	} else if len(record.Fingerprints)+len(s.fingerprints) <= resources.MaxObjects {
		record.Fingerprints = maps.Clone(s.fingerprints)
		if record.Fingerprints == nil {
			record.Fingerprints = app.Fingerprints{}
		}
		maps.Copy(record.Fingerprints, before.Fingerprints)
	}
	maps.DeleteFunc(record.States, func(_ string, info apis.StateInfo) bool { return info.Lineage == "" })
	return !maps.Equal(before.Fingerprints, record.Fingerprints) || !maps.Equal(before.States, record.States) ||
		!slices.Equal(before.Reads, record.Reads)
}

func (p *pipeline) holder() string { return fmt.Sprintf("tfapp %s of %s", p.command, kube.Whoami()) }

func (p *pipeline) appLock() kube.Lock {
	lock := p.store().Lock()
	lock.Waiting = func(holder string) {
		p.emit(Progress, resources.Key{}, fmt.Sprintf("the app is locked by %s; checking whether that is still alive", holder))
	}
	return lock
}

func (p *pipeline) explainLock(err error) error {
	if _, held := errors.AsType[*kube.HeldError](err); held {
		return fmt.Errorf("app %s is %w; wait for that to finish", p.Name, err)
	}
	return err
}
