package terraform

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/state"
)

const (
	// RunnerLabel is on a runner's Job, pod and Report. Its value is the app's label.
	RunnerLabel = "tfapp.dev/runner-of-app"

	// JobLabel is on everything that is made for one Job. Its value is the name of the Job.
	JobLabel = "tfapp.dev/job"
	// jobTTL clears up after a CLI that died, if no later command does.
	jobTTL         = time.Hour
	cleanupTimeout = 15 * time.Second
)

// job is a runner in a Job. The Job owns all that is made for it, so the garbage collector clears up
// if the CLI cannot.
type job struct {
	runners *Runners
	store   state.Store
	object  *batchv1.Job
	orders  *state.Writer[protocol.Order]
	box     *inbox
	stop    context.CancelFunc

	// planFrom is a second state that the runner may read.
	planFrom string
	// read is how many parts of each blob the runner may read, and room how many it may write.
	read int
	room protocol.Room
	// bound is the Role that the account is known to have.
	bound types.UID
	// head is set once the runner may write state.
	head *corev1.Secret
	// sweep, if set, lets the pod linger after its write.
	sweep <-chan struct{}
	// writing holds the Order that may be changing state, until the runner has answered it or is dead.
	writing atomic.Pointer[protocol.Order]
	pod     atomic.Pointer[corev1.Pod]
}

func (r *Runners) launchJob(ctx context.Context, store state.Store, request Request) (runner, error) {
	if err := r.client.Require(ctx, JobPermissions(store.Namespace)); err != nil {
		return nil, err
	}
	object, err := newJob(r.app, store, request.Pod)
	if err != nil {
		return nil, err
	}
	j := r.newJob(store, object)
	j.planFrom, j.read = request.Task.PlanFrom, request.Parts
	// Not under ctx, so that whatever is created is known and removed again.
	if err := j.create(r.ctx); err != nil {
		j.close()
		return nil, fmt.Errorf("starting Job %s: %w", object.Name, err)
	}
	j.monitor(true)
	return j, nil
}

func (r *Runners) newJob(store state.Store, object *batchv1.Job) *job {
	return &job{runners: r, store: store, object: object, box: newInbox(), stop: func() {}}
}

// newJob builds a Job that runs its pod at most once.
func newJob(app string, store state.Store, pod Pod) (*batchv1.Job, error) {
	name := store.Prefix() + "-" + rand.String(6)
	template, err := pod.launchable(store.Namespace, name)
	if err != nil {
		return nil, err
	}
	ours := labels.Merge(store.Labels(), labels.Set{RunnerLabel: app, JobLabel: name})
	template.Labels = labels.Merge(template.Labels, ours)
	template.Spec.ServiceAccountName = cmp.Or(template.Spec.ServiceAccountName, name)
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: ours, Annotations: map[string]string{state.NameAnnotation: store.Name}},
		Spec: batchv1.JobSpec{
			// Until its account exists: a pod refused for want of that is tried again only after a second.
			Suspend:                 new(true),
			BackoffLimit:            new(int32(0)),
			TTLSecondsAfterFinished: new(int32(jobTTL / time.Second)),
			Template:                *template,
		},
	}, nil
}

// create makes the Job first, so that whatever a killed command leaves has an owner to be found by.
func (j *job) create(ctx context.Context) error {
	jobs := j.runners.client.Jobs(j.store.Namespace)
	created, err := jobs.Create(ctx, j.object)
	if err != nil {
		return err
	}
	j.object = created
	start := func() error {
		if err := j.applyAccount(ctx); err != nil {
			return err
		}
		_, err := jobs.Patch(ctx, j.object.Name, types.MergePatchType, []byte(`{"spec":{"suspend":false}}`))
		return err
	}
	return all(start, func() error { return j.authorize(ctx) }, func() error { return j.reportBlob().Reserve(ctx) })
}

func (j *job) inbox() *inbox { return j.box }

func (j *job) order(ctx context.Context, order protocol.Order) error {
	if j.orders == nil {
		j.orders = j.orderBlob().Writer()
		j.orders.Grow, j.orders.New = true, j.writing.Load() == nil // one that is attached to has its Order
	}
	// The runner must be able to read a large Order from the moment that it shows.
	if parts := state.MostParts(&order); parts > j.read {
		j.read = parts
		if err := j.authorize(ctx); err != nil {
			return err
		}
	}
	if order.Writes() {
		j.writing.Store(&order)
	}
	return j.orders.Write(ctx, &order)
}

func (j *job) entrust(ctx context.Context, head *corev1.Secret) error {
	j.head, j.room.State = head, max(j.room.State, state.Headroom(head))
	j.sweep = j.runners.nextSweep() // now, so that none is missed between its end and close
	return all(
		func() error { return j.applyAccount(ctx) },
		func() error { return j.authorize(ctx) },
		func() error { return j.store.Blob().ReserveParts(ctx, j.room.State) },
	)
}

func (j *job) grant(ctx context.Context, room protocol.Room) error {
	if room.State <= j.room.State && room.Report <= j.room.Report {
		return nil
	}
	if room.State > j.room.State {
		j.room.State = room.State + 2 // it is growing
	}
	j.room.Report = max(j.room.Report, room.Report)
	return all(
		func() error { return j.store.Blob().ReserveParts(ctx, j.room.State) },
		func() error { return j.reportBlob().ReserveParts(ctx, j.room.Report) },
		func() error { return j.authorize(ctx) },
	)
}

func (j *job) close() {
	j.stop()
	if j.writing.Load() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(j.runners.ctx, protocol.Linger+cleanupTimeout)
	defer cancel()
	name := j.object.Name
	remove := func(resource kube.Resource, name string) func() error {
		return func() error {
			_, err := j.runners.client.Metadata(resource, j.store.Namespace).Delete(ctx, name, metav1.Preconditions{})
			return err
		}
	}
	// The pod's rights and secrets go at once, even if it lingers.
	err := all(func() error { j.linger(); return remove(kube.Jobs, name)() },
		remove(kube.ServiceAccounts, name), remove(kube.Roles, name), remove(kube.RoleBindings, name),
		remove(kube.Secrets, protocol.OrderName(name)), remove(kube.Secrets, protocol.ReportName(name)))
	if err != nil {
		j.runners.observer.Progress(j.store, fmt.Sprintf("Job %s is left for the next deploy to remove: %v", name, err))
	}
}

func (j *job) linger() {
	if j.sweep != nil {
		select {
		case <-j.sweep:
		case <-time.After(protocol.Linger):
		}
	}
}

func (j *job) orderBlob() state.Blob[protocol.Order] {
	return jobBlob[protocol.Order](j, protocol.OrderName(j.object.Name))
}

func (j *job) reportBlob() state.Blob[protocol.Report] {
	blob := jobBlob[protocol.Report](j, protocol.ReportName(j.object.Name))
	blob.HeadLabels = labels.Set{RunnerLabel: j.runners.app}
	return blob
}

func jobBlob[T any](j *job, name string) state.Blob[T] {
	return state.Blob[T]{
		Client: j.runners.client, Namespace: j.store.Namespace, Name: name,
		Labels: labels.Set{JobLabel: j.object.Name}, Owners: ownedBy(kube.Jobs, &j.object.ObjectMeta),
	}
}

func ownedBy(resource kube.Resource, owner *metav1.ObjectMeta) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: resource.GroupVersion().String(), Kind: resource.Kind, Name: owner.Name, UID: owner.UID}}
}

// all runs steps at once, and returns the first error.
func all(steps ...func() error) error {
	var group errgroup.Group
	for _, step := range steps {
		group.Go(step)
	}
	return group.Wait()
}
