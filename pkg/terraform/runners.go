package terraform

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/state"
)

const (
	defaultConcurrency  = 20
	defaultStartTimeout = 5 * time.Minute
)

// Options says where and how many runners run.
type Options struct {
	// Local runs a runner in this process. Without it, runners are Jobs.
	Local func(context.Context, *kube.Client, protocol.Link) error
	// Image is for the Terraforms that name none.
	Image string
	// ProviderCacheClaim is for the Terraforms that name none.
	ProviderCacheClaim string
	// Concurrency caps the runners that exist at once.
	Concurrency int
	// StartTimeout bounds the wait for a pod to start.
	StartTimeout time.Duration
}

// Observer hears from the runners of an app, from many goroutines.
type Observer struct {
	Log      func(store state.Store, line string)
	Progress func(store state.Store, text string)
	// Activity hears what a runner is doing or waiting for, and an empty text when that is over.
	Activity func(store state.Store, text string)
}

// Runners starts and limits the runners of one command.
type Runners struct {
	client   *kube.Client
	app      string
	options  Options
	observer Observer
	// ctx outlives the command's, so that runners can be stopped and cleaned up after a Ctrl-C.
	ctx     context.Context
	cancel  context.CancelFunc
	closing sync.WaitGroup

	watches kube.Memo[string, jobWatches]
	starts  kube.Memo[string, *kube.Watch[corev1.Event]]
	// nodes has the names of those on which a pod has had its head start.
	nodes sync.Map

	mu      sync.Mutex
	changed chan struct{} // closed and replaced when a slot may have come free
	slots   int           // in use
	idle    []*Run        // those whose runner waits for an Order
	sweep   chan struct{} // closed and replaced when the pods that linger are to go
}

// NewRunners returns the runners of the app with the given label. Close must be called.
func NewRunners(ctx context.Context, client *kube.Client, app string, options Options, observer Observer) *Runners {
	options.Concurrency = cmp.Or(options.Concurrency, defaultConcurrency)
	options.StartTimeout = cmp.Or(options.StartTimeout, defaultStartTimeout)
	r := &Runners{client: client, app: app, options: options, observer: observer, changed: make(chan struct{}), sweep: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return r
}

// InJobs reports whether runners are pods.
func (r *Runners) InJobs() bool { return r.options.Local == nil }

// Close ends the idle runners and waits until all are cleaned up. No Run may be in use.
func (r *Runners) Close() {
	for r.evict() {
	}
	r.closing.Wait()
	r.cancel()
}

// acquire takes a slot for a new runner. A warm runner is only an optimisation, so an idle one
// gives way to one that can work.
func (r *Runners) acquire(ctx context.Context) error {
	for ctx.Err() == nil {
		r.mu.Lock()
		free, changed := r.slots < r.options.Concurrency, r.changed
		if free {
			r.slots++
			broadcast(&r.sweep) // they have no slot, but still count in a quota
		}
		r.mu.Unlock()
		if free {
			return nil
		}
		if !r.evict() {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
	return context.Cause(ctx)
}

// release frees a slot, and cleans up the runner that had it, if it got as far as starting one.
func (r *Runners) release(runner runner) {
	if runner != nil {
		r.closing.Go(runner.close)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.slots--; r.slots == 0 {
		broadcast(&r.sweep)
	}
	broadcast(&r.changed)
}

// Sweep ends the pods that linger, as something else may need their room.
func (r *Runners) Sweep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	broadcast(&r.sweep)
}

// nextSweep returns a channel that closes when a finished pod should go: as its room is wanted, or as no
// runner is left whose engine that would slow. It is nil if there is no other runner now.
func (r *Runners) nextSweep() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.slots <= 1 {
		return nil
	}
	return r.sweep
}

// evict ends the pods that linger, and the runner that became idle last, if any. Plans are made in about
// the order in which they are applied, so that one is needed last.
func (r *Runners) evict() bool {
	r.Sweep()
	r.mu.Lock()
	var runner runner
	if last := len(r.idle) - 1; last >= 0 {
		runner, r.idle[last].parked = r.idle[last].parked, nil
		r.idle = r.idle[:last]
	}
	r.mu.Unlock()
	if runner != nil {
		r.release(runner)
	}
	return runner != nil
}

// park leaves a runner idle, from where it may be evicted.
func (r *Runners) park(run *Run, runner runner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run.parked = runner; !run.held {
		r.idle = append(r.idle, run)
		broadcast(&r.changed)
	}
}

// unpark returns a run's idle runner, or nil if it has none any more.
func (r *Runners) unpark(run *Run) (runner runner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	runner, run.parked = run.parked, nil
	r.spare(run)
	return runner
}

func (r *Runners) spare(run *Run) {
	r.idle = slices.DeleteFunc(r.idle, func(other *Run) bool { return other == run })
}

func broadcast(signal *chan struct{}) {
	close(*signal)
	*signal = make(chan struct{})
}
