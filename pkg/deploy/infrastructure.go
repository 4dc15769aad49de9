package deploy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tfapp.dev/tfapp/pkg/diff"
	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/resources"
	"tfapp.dev/tfapp/pkg/state"
	"tfapp.dev/tfapp/pkg/terraform"
)

const (
	// maxPlans bounds how often one apply is planned again because its runner or its state was taken away.
	maxPlans   = 4
	retryDelay = 2 * time.Second
)

// infrastructure is one Terraform's state and the runs that change it, whether to apply or to destroy.
type infrastructure struct {
	*pipeline
	key    resources.Key
	stored state.Stored
	run    *terraform.Run
	// object is the Terraform in the cluster, if it is there.
	object *unstructured.Unstructured
	// recorded reads the inputs of the last apply, once.
	recorded func() (*terraform.Recorded, error)

	// accepted is the plan that was last shown.
	accepted string
	// ran is set once a run was ordered, and changed once its plan had changes.
	ran, changed bool
}

func (p *pipeline) newInfrastructure(key resources.Key) *infrastructure {
	stored := p.states[key]
	stored.Store = p.stateStore(key)
	return &infrastructure{
		pipeline: p, key: key, stored: stored, run: p.runners.NewRun(stored.Store), object: p.objects[key],
		recorded: p.recordedIn(stored),
	}
}

func (p *pipeline) recordedIn(stored state.Stored) func() (*terraform.Recorded, error) {
	return sync.OnceValues(func() (*terraform.Recorded, error) {
		if stored.Head == nil && p.objects[terraformKey(stored.Namespace, stored.Name)] == nil {
			return nil, nil
		}
		return terraform.RecordedIn(stored.Store).Read(p.lifetime)
	})
}

// upToDate reports whether the last run was a good apply of the same inputs.
func (i *infrastructure) upToDate(task protocol.Task) bool {
	current := i.stored.State
	return current != nil && current.LastRun.Succeeded() && current.Digest == task.Digest && i.stored.App() == string(i.Label()) &&
		!task.Upgrade && len(task.Replace) == 0
}

// accept checks that a plan was made against the right state, and returns its changes.
func (i *infrastructure) accept(plan *protocol.Plan, basis state.Stored) (*diff.Terraform, error) {
	if err := i.checkPlanned(plan, basis); err != nil {
		return nil, err
	}
	changes := plan.Changes
	if basis.State != nil {
		changes.PriorSource = basis.State.Source
	}
	i.accepted = plan.ID
	return &changes, nil
}

// work is an apply or a destroy.
type work struct {
	request terraform.Request
	// basis is the state that plans are made against.
	basis func() state.Stored
	// entry wraps a later plan for approval.
	entry func(*diff.Terraform) diff.Entry
	// unsettled asks for a run even if the plan is empty and the state is up to date.
	unsettled bool
	// prepare, if set, runs before the runner is told to apply.
	prepare func(*protocol.Module) error
}

// carryOut applies the plan that was approved. If that is no longer at hand it plans again, and holds
// the new plan to the approval.
func (i *infrastructure) carryOut(ctx context.Context, w work) error {
	i.run.Hold()
	for range maxPlans {
		report, err := i.run.Do(ctx, w.request)
		if err != nil {
			return err
		}
		plan := report.Plan
		if plan == nil || plan.ID == "" {
			return errors.New("its variables are still not known")
		}
		if plan.ID != i.accepted {
			changes, err := i.accept(plan, w.basis())
			if err == nil {
				err = i.authorize(ctx, w.entry(changes))
			}
			if err != nil {
				return err
			}
		}
		if !plan.Changes.Changes() && !w.unsettled && i.settled(w.request.Task, report) {
			return nil
		}

		head, err := i.provide(ctx)
		if err == nil {
			err = together(func() error { return i.announce(ctx) }, func() error {
				if err := i.stored.Archive(ctx, w.basis().State); err != nil || w.prepare == nil {
					return err
				}
				return w.prepare(report.Module)
			})
		}
		if err != nil {
			return err
		}
		i.ran, i.changed = true, i.changed || plan.Changes.Changes()
		w.request.Task.PlanFrom = "" // any move is done
		settleTally := i.startTally(plan.Changes.Counts())
		report, err = i.run.Apply(ctx, head)
		if errors.Is(err, terraform.ErrPlanLost) {
			continue
		}
		err = i.conclude(ctx, err)
		if settleTally(); err != nil || report.Phase != protocol.Planned {
			return err
		}
	}
	return fmt.Errorf("its plan was overtaken %d times before it could be applied; something else keeps changing its state or deleting its pod", maxPlans)
}

// settled reports whether an empty plan leaves nothing to save either.
func (i *infrastructure) settled(task protocol.Task, report *protocol.Report) bool {
	current := i.stored.State
	if len(task.Targets) > 0 {
		return current != nil && current.LastRun.Succeeded()
	}
	return i.upToDate(task) && current.Source == report.Module.Source && current.Info.Serial == report.Plan.State.Serial
}

// provide makes the state ready to be written, and the app's.
func (i *infrastructure) provide(ctx context.Context) (*corev1.Secret, error) {
	if err := i.begin(ctx); err != nil {
		return nil, err
	}
	head, err := i.stored.Provide(ctx, string(i.Label()))
	if err != nil {
		return nil, fmt.Errorf("preparing its state: %w", err)
	}
	i.stored.Head = head
	return head, nil
}

// conclude reads the state that a run has left, and names what the run may have lost track of.
func (i *infrastructure) conclude(ctx context.Context, outcome error) error {
	if err := i.reload(ctx); err != nil {
		return errors.Join(outcome, err)
	}
	if current := i.stored.State; outcome != nil && current != nil && len(current.Untracked) > 0 {
		if _, unsaved := errors.AsType[*terraform.UnsavedError](outcome); !unsaved {
			return fmt.Errorf("%w\nThese resources may exist without being in the state: %s.\n"+
				"Check for them, and delete them or import them with `tfapp run -a %s %s -- import ADDRESS ID`",
				outcome, strings.Join(current.Untracked, ", "), i.Name, i.key.Name)
		}
	}
	return outcome
}

func (i *infrastructure) reload(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	stored, err := i.stored.Read(ctx)
	if err != nil {
		return fmt.Errorf("reading its state: %w", err)
	}
	i.stored = stored
	return nil
}

// withRetries runs attempt again after a failed run, but not after one that was stopped on purpose
// or whose state is not safe yet.
func (i *infrastructure) withRetries(ctx context.Context, retries int, attempt func() error) error {
	for tried := 0; ; tried++ {
		err := attempt()
		failure, failed := errors.AsType[*protocol.Failure](err)
		_, lost := errors.AsType[*terraform.LostError](err)
		passing := lost || failed && !failure.Cancelled &&
			(failure.Stage == protocol.StageSource || failure.Stage == protocol.StagePlan || failure.Stage == protocol.StageApply)
		if !passing || tried == retries || ctx.Err() != nil {
			return err
		}
		i.emit(Warning, i.key, fmt.Sprintf("%v\ntrying again (%d of %d)", err, tried+1, retries))
		if !kube.Sleep(ctx, retryDelay<<min(tried, 5)) {
			return err
		}
		i.run.Forget()
	}
}
