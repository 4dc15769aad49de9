package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const processAnnotation = "tfapp.dev/process"

// ErrLockLost is the cause when a holder could not renew its lock in time, or was displaced.
var ErrLockLost = errors.New("the lock was lost")

// Lock is a Lease that one process holds at a time.
//
// A holder that cannot renew for Patience must stop. Others take the lock over after twice that,
// or at once if they can see that the holder's process is dead.
type Lock struct {
	Client          *Client
	Namespace, Name string
	Labels          map[string]string
	Patience        time.Duration
	// Keep leaves the Lease in place when it is released, for holders that may not create it.
	Keep bool
	// Waiting, if set, is told when the lock has a holder that may be dead.
	Waiting func(holder string)
}

// HeldError says that a live process holds a lock.
type HeldError struct {
	Holder string
	Since  time.Time
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("locked by %s since %s", e.Holder, e.Since.UTC().Format(time.RFC3339))
}

// Ensure creates the Lease, free, unless it exists.
func (l Lock) Ensure(ctx context.Context) error {
	_, err := l.Client.leases(l.Namespace).Create(ctx, l.blank())
	return IgnoreExists(err)
}

// AwaitFree returns once nobody holds the lock, or a *HeldError once the holder shows a sign of life.
// It writes nothing.
func (l Lock) AwaitFree(ctx context.Context) error {
	_, err := l.awaitFree(ctx)
	return err
}

func (l Lock) awaitFree(ctx context.Context) (*coordinationv1.Lease, error) {
	for seen := ""; ; Sleep(ctx, l.Patience/20) {
		lease, err := l.Client.leases(l.Namespace).Get(ctx, l.Name)
		if err != nil || holderOf(lease) == "" {
			return lease, err
		}
		process := lease.Annotations[processAnnotation]
		if processIsDead(process) || l.Client.Now().Sub(LastWrite(&lease.ObjectMeta)) > 2*l.Patience {
			return lease, nil
		}
		if seen != "" && seen != lease.ResourceVersion {
			return nil, &HeldError{Holder: holderOf(lease), Since: lease.Spec.AcquireTime.Time}
		}
		if seen == "" && l.Waiting != nil {
			l.Waiting(holderOf(lease))
		}
		seen = lease.ResourceVersion
	}
}

// Acquire takes the lock and renews it until Release. holder names the process for people.
func (l Lock) Acquire(ctx context.Context, holder string) (*Held, error) {
	// A Lease that is not kept is mostly absent, so it is created without a look.
	for look := l.Keep; ; look = true {
		var lease *coordinationv1.Lease
		var err error
		if look {
			if lease, err = l.awaitFree(ctx); err != nil {
				return nil, err
			}
		}
		write := l.Client.leases(l.Namespace).Update
		if lease == nil {
			lease, write = l.blank(), l.Client.leases(l.Namespace).Create
		}
		now := metav1.NowMicro()
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, processAnnotation, thisProcess())
		lease.Spec = coordinationv1.LeaseSpec{
			HolderIdentity: &holder, AcquireTime: &now, RenewTime: &now,
			LeaseDurationSeconds: new(int32(2 * l.Patience / time.Second)),
		}
		lease, err = write(ctx, lease)
		if err == nil {
			return l.hold(context.WithoutCancel(ctx), lease), nil
		}
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return nil, err
		}
	}
}

// Break frees the lock if holder has it, or whoever has it if holder is empty. It returns who that was.
func (l Lock) Break(ctx context.Context, holder string) (string, error) {
	leases := l.Client.leases(l.Namespace)
	for {
		lease, err := leases.Get(ctx, l.Name)
		current := holderOf(lease)
		if err != nil || current == "" || holder != "" && holder != current {
			return "", err
		}
		if err := l.free(ctx, lease); !apierrors.IsConflict(err) {
			return current, err
		}
	}
}

func (l Lock) free(ctx context.Context, lease *coordinationv1.Lease) (err error) {
	leases := l.Client.leases(l.Namespace)
	if l.Keep {
		lease.Spec = coordinationv1.LeaseSpec{}
		_, err = leases.Update(ctx, lease)
	} else {
		_, err = leases.Delete(ctx, l.Name, metav1.Preconditions{ResourceVersion: &lease.ResourceVersion})
	}
	return IgnoreNotFound(err)
}

func (l Lock) blank() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.Name, Labels: l.Labels}}
}

// Held is a lock that this process holds.
type Held struct {
	// Lost ends, with a cause that wraps ErrLockLost, when the holder must stop.
	Lost context.Context

	lock    Lock
	holder  string
	lease   *coordinationv1.Lease
	stop    context.CancelFunc
	stopped chan struct{}
}

func (l Lock) hold(ctx context.Context, lease *coordinationv1.Lease) *Held {
	lost, lose := context.WithCancelCause(ctx)
	renewing, stop := context.WithCancel(ctx)
	h := &Held{Lost: lost, lock: l, holder: holderOf(lease), lease: lease, stop: stop, stopped: make(chan struct{})}
	go func() {
		defer close(h.stopped)
		// Renewals go on after a lapse: a holder that is still winding down should look alive if it can.
		for renewed := time.Now(); Sleep(renewing, l.Patience/10); {
			attempt := time.Now()
			switch err := h.renew(renewing); {
			case err == nil:
				renewed = attempt
			case errors.Is(err, ErrLockLost):
				lose(err)
				return
			case time.Since(renewed) > l.Patience:
				lose(fmt.Errorf("%w: Lease %s could not be renewed for %s: %w", ErrLockLost, l.Name, l.Patience, err))
			}
		}
	}()
	return h
}

func (h *Held) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, h.lock.Patience/2)
	defer cancel()
	leases := h.lock.Client.leases(h.lock.Namespace)
	h.lease.Spec.RenewTime = new(metav1.NowMicro())
	lease, err := leases.Update(ctx, h.lease)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) { // perhaps only the reply to the last renewal was lost
		if lease, err = leases.Get(ctx, h.lock.Name); err == nil && holderOf(lease) != h.holder {
			return fmt.Errorf("%w: Lease %s was unlocked or taken over", ErrLockLost, h.lock.Name)
		}
	}
	if err == nil {
		h.lease = lease
	}
	return err
}

// Release gives the lock up. It works after ctx has ended, and may be called again.
func (h *Held) Release(ctx context.Context) error {
	h.stop()
	<-h.stopped
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), h.lock.Patience)
	defer cancel()
	err := h.lock.free(ctx, h.lease)
	if apierrors.IsConflict(err) {
		_, err = h.lock.Break(ctx, h.holder)
	}
	return err
}

func holderOf(lease *coordinationv1.Lease) string {
	if lease == nil || lease.Spec.HolderIdentity == nil || lease.Spec.AcquireTime == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}

// LastWrite is when the API server last saw an object change, to the second. Unlike a Lease's renewTime,
// it does not depend on the writer's clock.
func LastWrite(object *metav1.ObjectMeta) time.Time {
	last := object.CreationTimestamp.Time
	for _, entry := range object.ManagedFields {
		if entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}
