package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/value"
)

const (
	defaultWaitTimeout = 15 * time.Minute
	// diagnoseInterval paces the look at the pods and events behind a wait that drags on.
	diagnoseInterval = 10 * time.Second
)

type updates = <-chan kube.Update[unstructured.Unstructured]

// watchScope is what one watch covers: a kind in a namespace.
type watchScope struct {
	resource  kube.Resource
	namespace string
	selector  kube.Selector
}

// follow delivers the versions of an object. All of the app's objects of one kind share a watch.
func (p *pipeline) follow(ctx context.Context, t target) updates {
	scope := watchScope{t.resource, t.key.Namespace, kube.Selector{Labels: p.Label().Selector()}}
	if m, live := p.manifests[t.key], p.objects[t.key]; (m == nil || m.isForeign()) && (live == nil || !p.Label().Owns(live)) {
		scope.selector = kube.Named(t.key.Name)
	}
	watch, _ := p.watches.Get(scope, func() (*kube.Watch[unstructured.Unstructured], error) {
		return p.Client.Objects(t.resource, t.key.Namespace).Watch(p.lifetime, scope.selector), nil
	})
	return watch.Follow(ctx, t.key.Name)
}

// waitError is the failure of an object that was written.
type waitError struct{ error }

func (e *waitError) Unwrap() error { return e.error }

// awaitReady waits for an object to become ready, and returns it then.
func (p *pipeline) awaitReady(ctx context.Context, t target, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return p.await(ctx, t, object, nil, p.rules.Health)
}

// awaitCreated waits for an object to exist.
func (p *pipeline) awaitCreated(ctx context.Context, t target) (*unstructured.Unstructured, error) {
	ctx, done := p.bounded(ctx)
	defer done()
	p.emit(Waiting, t.key, "it does not exist yet")
	for versions := p.follow(ctx, t); ; {
		select {
		case <-ctx.Done():
			return nil, &waitError{fmt.Errorf("%w: it does not exist yet", context.Cause(ctx))}
		case update := <-versions:
			if update.Object != nil || update.Err != nil {
				return update.Object, update.Err
			}
		}
	}
}

// errTimeout marks the causes with which bounded ends a wait for lack of time.
var errTimeout = errors.New("still waiting")

// bounded returns the context for one wait.
func (p *pipeline) bounded(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	pause := p.clock.run()
	var own <-chan time.Time
	if p.options.ObjectTimeout > 0 {
		own = time.After(p.options.ObjectTimeout)
	}
	go func() {
		select {
		case <-ctx.Done():
		case <-p.clock.expired:
			cancel(fmt.Errorf("%w after %s (--wait-timeout)", errTimeout, p.clock.limit))
		case <-own:
			cancel(fmt.Errorf("%w after %s (--wait-resource-timeout)", errTimeout, p.options.ObjectTimeout))
		case <-p.halted.Done():
			// Whatever else has run out of time at this moment should say why too.
			select {
			case <-p.clock.expired:
				cancel(fmt.Errorf("%w after %s (--wait-timeout)", errTimeout, p.clock.limit))
			default:
				cancel(errHalted)
			}
		}
	}()
	return ctx, func() { cancel(nil); pause() }
}

// awaitField waits for an object to be ready and to have a field.
func (p *pipeline) awaitField(ctx context.Context, t target, object *unstructured.Unstructured, path value.Path) (*unstructured.Unstructured, error) {
	object, err := p.await(ctx, t, object, nil, func(object *unstructured.Unstructured) kube.Health {
		health := p.rules.Health(object)
		if found, _ := treeOf(object).At(path...); found.Data == nil && health.Condition == kube.Ready {
			return kube.Health{Condition: kube.Waiting, Message: fmt.Sprintf("it has no %s yet", path)}
		}
		return health
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.key, err)
	}
	return object, nil
}

var errVanished = errors.New("it was deleted before it became ready")

// awaitGone waits until a deleted object is really gone.
func (p *pipeline) awaitGone(ctx context.Context, t target, object *unstructured.Unstructured) error {
	_, err := p.await(ctx, t, object, nil, func(object *unstructured.Unstructured) kube.Health {
		return kube.Health{Condition: kube.Waiting, Message: kube.Terminating(object)}
	})
	if errors.Is(err, errVanished) {
		return nil
	}
	return err
}

// await follows an object, from the given version on, until judge finds it ready or failed.
func (p *pipeline) await(ctx context.Context, t target, object *unstructured.Unstructured, versions updates,
	judge func(*unstructured.Unstructured) kube.Health,
) (*unstructured.Unstructured, error) {
	health := judge(object)
	if health.Condition == kube.Ready {
		return object, nil
	}
	waiting, done := p.bounded(ctx)
	defer done()
	if versions == nil {
		versions = p.follow(waiting, t)
	}
	p.emit(Activity, t.key, health.Message)
	diagnose := time.Tick(diagnoseInterval)
	explain := func() string {
		if cause := p.Client.Diagnose(ctx, object); cause != "" {
			return health.Message + "; " + cause
		}
		return health.Message
	}
	for told := ""; health.Condition == kube.Waiting; {
		select {
		case <-waiting.Done():
			if cause := context.Cause(waiting); !errors.Is(cause, errTimeout) {
				return nil, cause
			}
			return nil, &waitError{fmt.Errorf("%w: %s", context.Cause(waiting), explain())}
		case <-diagnose:
			if text := explain(); text != told {
				told = text
				p.emit(Waiting, t.key, text)
			}
		case update := <-versions:
			latest, gone, err := p.latest(ctx, t, object, update)
			if err != nil {
				return nil, err
			}
			before := health.Message
			if object, health = latest, judge(latest); gone {
				return judgeLast(object, judge)
			}
			if health.Message != before {
				p.emit(Activity, t.key, health.Message)
			}
			if told == "" && health.Condition == kube.Waiting && object.GetDeletionTimestamp() == nil && !is(t.key, kube.CRDs) {
				told = health.Message
				p.emit(Waiting, t.key, told)
			}
		}
	}
	if health.Condition == kube.Failed {
		return nil, &waitError{errors.New("it failed: " + explain())}
	}
	return object, nil
}

// latest makes sense of an update, which may be older than the version at hand.
func (p *pipeline) latest(ctx context.Context, t target, known *unstructured.Unstructured, update kube.Update[unstructured.Unstructured],
) (_ *unstructured.Unstructured, gone bool, err error) {
	same := func(object *unstructured.Unstructured) bool {
		return object != nil && object.GetUID() == known.GetUID()
	}
	switch {
	case update.Err != nil:
		return nil, false, update.Err
	case same(update.Object) && update.Object.GetGeneration() < known.GetGeneration():
		return known, false, nil
	case same(update.Object):
		return update.Object, false, nil
	}
	// The watch lacks it: it is gone, or has lost its label, or the watch is behind.
	current, err := p.Client.Objects(t.resource, t.key.Namespace).Get(ctx, t.key.Name)
	switch {
	case same(current):
		return current, false, nil
	case same(update.Deleted):
		return update.Deleted, true, err
	}
	return known, true, err
}

// judgeLast judges an object that is gone by its last version, as a Job that cleans up after itself needs.
func judgeLast(last *unstructured.Unstructured, judge func(*unstructured.Unstructured) kube.Health) (*unstructured.Unstructured, error) {
	if last.GroupVersionKind().GroupKind() == kube.Jobs.GroupKind() {
		// The version in which it had ended and was not yet being deleted may have been skipped.
		last = last.DeepCopy()
		last.SetDeletionTimestamp(nil)
	}
	switch health := judge(last); health.Condition {
	case kube.Ready:
		return last, nil
	case kube.Failed:
		return nil, &waitError{errors.New("it failed: " + health.Message)}
	default:
		return nil, &waitError{errVanished}
	}
}
