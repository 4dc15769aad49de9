package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tfapp.dev/tfapp/pkg/diff"
	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/resources"
	"tfapp.dev/tfapp/pkg/rules"
)

const (
	defaultApplyTimeout = 15 * time.Minute
	settleAttempts      = 8
	settleDelay         = 100 * time.Millisecond
)

// converge writes the object if it changes, and waits for it even if it does not: a deploy that is
// run again after a failed rollout must not pass.
func (n *objectNode) converge(ctx context.Context) error {
	if !n.isAwaited() {
		return n.write(ctx)
	}
	following, stop := context.WithCancel(ctx)
	defer stop()
	var versions updates
	if n.action != diff.None && (is(n.key, kube.Jobs) || is(n.key, kube.Pods)) {
		// One that removes itself when it ends is seen to end only by a watch that is there first.
		if err := n.makeWay(ctx); err != nil {
			return err
		}
		versions = n.follow(following, n.target())
		select {
		case <-versions:
		case <-ctx.Done():
		}
	}
	earlier := n.earlierPods(ctx)
	if err := n.write(ctx); err != nil {
		return err
	}
	defer n.showLogs(ctx, earlier)()
	object, err := n.await(ctx, n.target(), n.result, versions, func(object *unstructured.Unstructured) kube.Health {
		if health, unblocked := n.rules.Progress(object); !unblocked {
			return health
		}
		return kube.Health{Condition: kube.Ready}
	})
	if err != nil {
		return err
	}
	if object.GetGeneration() == n.result.GetGeneration() {
		n.result = object
	}
	if _, unblocked := n.rules.Progress(object); unblocked {
		n.lingering.Go(func() error {
			_, err := n.awaitReady(ctx, n.target(), object)
			return n.locate(err)
		})
	}
	return nil
}

// isAwaited holds for a CRD even under --wait=false, since its objects cannot be written before it is served.
func (n *objectNode) isAwaited() bool {
	return (!n.options.NoWait || is(n.key, kube.CRDs)) && !rules.DisableWait.On(n.Unstructured)
}

// write applies the object, once.
func (n *objectNode) write(ctx context.Context) error {
	if n.result != nil {
		return nil
	}
	if n.action == diff.None {
		n.result = n.live
	} else {
		if err := n.makeWay(ctx); err != nil {
			return err
		}
		if err := n.put(ctx); err != nil {
			return err
		}
	}
	n.noteResult()
	return n.claimVersions(ctx)
}

// makeWay sees off the object that is to be replaced, or that is being deleted already.
func (n *objectNode) makeWay(ctx context.Context) error {
	if err := n.begin(ctx); err != nil || n.live == nil || n.action == diff.Update {
		return err
	}
	gone, err := n.api().Delete(ctx, n.at.Name, metav1.Preconditions{UID: new(n.live.GetUID())})
	if err == nil && !gone {
		err = n.awaitGone(ctx, n.target(), n.live)
	}
	n.live = nil
	return err
}

func (n *objectNode) put(ctx context.Context) (err error) {
	if err := n.writing.take(ctx); err != nil {
		return err
	}
	if n.spec == nil { // it may bring pods
		n.runners.Sweep()
	}
	limit := cmp.Or(n.options.ApplyTimeout, defaultApplyTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("not written within %s (--apply-timeout)", limit))
	defer cancel()
	ctx = kube.WithWarnings(ctx, func(text string) { n.emit(Warning, n.at, n.redact(text)) })
	for attempt := 0; ; attempt++ {
		n.result, err = n.send(ctx)
		n.writing.release() // what it waits for may need a turn
		if err == nil || attempt == settleAttempts || !n.mayPass(err) || !kube.Sleep(ctx, settleDelay<<attempt) || n.writing.take(ctx) != nil {
			return n.explain(err)
		}
	}
}

func (n *objectNode) send(ctx context.Context) (*unstructured.Unstructured, error) {
	if n.claimOnly {
		return n.claimLive(ctx, n.live)
	}
	if n.live == nil {
		return n.create(ctx)
	}
	live, manifest := n.live, objectOf(n.rendered)
	if n.rules.Rebase(manifest, live) == manifest && len(formerManagers(live, n.Label())) == 0 {
		return n.api().Apply(ctx, n.outgoing(live))
	}
	// What is taken from the live object must be current, or the apply would undo a controller's write.
	live, err := n.api().Get(ctx, n.at.Name)
	if err == nil && live != nil {
		live, err = n.takeFields(ctx, live)
	}
	if err != nil {
		return nil, err
	}
	object := n.outgoing(live).DeepCopy()
	if live != nil {
		object.SetResourceVersion(live.GetResourceVersion())
	}
	return n.api().Apply(ctx, object)
}

// create applies an object that was not there when it was planned. Should it be there now, that
// is a conflict, and the next try is an update if nobody else owns it.
func (n *objectNode) create(ctx context.Context) (*unstructured.Unstructured, error) {
	object := n.outgoing(nil).DeepCopy()
	object.SetResourceVersion(kube.NoVersion)
	created, conflict := n.api().Apply(ctx, object)
	if !apierrors.IsConflict(conflict) {
		return created, conflict
	}
	var err error
	if n.live, err = n.api().Get(ctx, n.at.Name); err == nil {
		_, err = n.checkOwner()
	}
	n.claimOnly = n.live != nil && n.updateStrategy() == rules.Skip
	return nil, cmp.Or(err, conflict)
}

// outgoing is what to send: over a live object, or as a new one.
func (n *objectNode) outgoing(live *unstructured.Unstructured) *unstructured.Unstructured {
	if live == nil {
		return n.withKappLabel(objectOf(n.rendered))
	}
	return n.rules.Rebase(objectOf(n.rendered), live)
}

// mayPass reports whether a refusal may be over in a moment. What was applied just before, such as
// a CRD or a webhook, takes the server a while to notice.
func (n *objectNode) mayPass(err error) bool {
	return apierrors.IsConflict(err) || webhookIsDown(err) ||
		n.awaitsCRD() && (apierrors.IsNotFound(err) || unknownField.MatchString(err.Error())) ||
		is(n.key, kube.Pods) && apierrors.IsForbidden(err) && strings.Contains(err.Error(), "error looking up service account")
}

func (n *objectNode) awaitsCRD() bool {
	return n.spec != nil || slices.ContainsFunc(n.upserts.graph.Needs(n.key), func(need resources.Key) bool {
		return is(need, kube.CRDs) && n.upserts.entry(need).Object.Action != diff.None
	})
}

// awaitForeign waits until something else has created the object, and that is ready.
func (n *objectNode) awaitForeign(ctx context.Context) (err error) {
	if n.result = n.live; rules.Noop.On(n.Unstructured) {
		return nil
	}
	if n.result == nil {
		if n.result, err = n.awaitCreated(ctx, n.target()); err != nil {
			return err
		}
	}
	if !n.isAwaited() {
		return nil
	}
	n.result, err = n.awaitReady(ctx, n.target(), n.result)
	return err
}
