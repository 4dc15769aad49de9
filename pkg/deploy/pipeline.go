package deploy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tfapp.dev/tfapp/pkg/app"
	"tfapp.dev/tfapp/pkg/diff"
	"tfapp.dev/tfapp/pkg/graph"
	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/resources"
	"tfapp.dev/tfapp/pkg/terraform"
)

// Plan works out what Deploy would do, and leaves nothing behind.
func (a *App) Plan(ctx context.Context, options Options) (*Result, error) {
	return a.run(ctx, planCommand, options, false)
}

// Deploy makes the app what the files say.
func (a *App) Deploy(ctx context.Context, options Options) (*Result, error) {
	return a.run(ctx, deployCommand, options, true)
}

// Delete tears the app down. It is a deploy that desires nothing.
func (a *App) Delete(ctx context.Context, options Options) (*Result, error) {
	options.Files = Files{}
	return a.run(ctx, deleteCommand, options, true)
}

// PlanDelete works out what Delete would do.
func (a *App) PlanDelete(ctx context.Context, options Options) (*Result, error) {
	options.Files = Files{}
	return a.run(ctx, deleteCommand, options, false)
}

func (a *App) run(ctx context.Context, command command, options Options, apply bool) (result *Result, err error) {
	ctx, p := a.newPipeline(ctx, command, options)
	defer a.Events(Event{Kind: Closed})
	defer func() { err = p.close(ctx, err) }()
	result = &Result{}

	if err := p.survey(ctx); err != nil { // the files, and the cluster as it is
		return result, err
	}
	if err := p.link(); err != nil {
		return result, err
	}
	if apply {
		p.lockAhead(ctx)
	}
	if result.Plan, err = p.plan(ctx); err != nil {
		return result, err
	}
	a.Events(Event{Kind: Planned, Plan: result.Plan, Current: p.current})
	if !apply {
		result.PlanFile = p.planFile(result.Plan)
		return result, nil
	}
	if err := p.approve(ctx, result.Plan); err != nil {
		return result, err
	}
	result.Outcomes, err = p.apply(ctx, result.Plan)
	return result, err
}

type command string

const (
	planCommand   command = "plan"
	deployCommand command = "deploy"
	deleteCommand command = "delete"
	stateCommand  command = "state"
	pushCommand   command = "state push"
	renameCommand command = "rename"
	runCommand    command = "run"
)

// node is an object or a Terraform, on its way in or out.
type node interface {
	// plan runs after that of each node that this one needs, and writes nothing that lasts.
	plan(context.Context) (diff.Entry, error)
	// apply runs once each of those is done, and returns what it did or tried to do.
	apply(context.Context) (diff.Action, error)
}

// pipeline is one command's work on an app.
type pipeline struct {
	*App
	command command
	options Options
	runners *terraform.Runners
	// stop ends the command's context.
	stop context.CancelCauseFunc
	// background is the planning that runs ahead of the graph.
	background sync.WaitGroup

	// Set by survey.
	*blueprint
	// liveVersions has the objects of the versioned manifests.
	liveVersions map[resources.Key][]*unstructured.Unstructured
	// configText stands for the config in fingerprints.
	configText string
	// kapp is set while an app is taken over from kapp, and scopes has what remains of one.
	kapp   *kappApp
	scopes map[string]string
	*inventory
	leftovers []terraform.Leftover

	// Set by link.
	upserts, removals phase
	sequence          *graph.Graph[vertex]
	objectNodes       map[resources.Key]*objectNode
	terraformNodes    map[resources.Key]*terraformNode
	// destroyers counts the removals that take an engine.
	destroyers int

	sealer    diff.Key
	keySource string
	approval  approval
	session   session

	clock              *waitClock
	comparing, writing turns
	// halted ends when a failure has made further work pointless.
	halted context.Context
	halt   context.CancelFunc
	// lingering has the waits that no longer hold other objects up.
	lingering errgroup.Group

	// What several nodes may ask the cluster is asked once.
	external    kube.Memo[resources.Key, *unstructured.Unstructured]
	watches     kube.Memo[watchScope, *kube.Watch[unstructured.Unstructured]]
	stateOwners kube.Memo[string, resources.Key]
	neighbours  func() ([]*app.Record, error)
	crdCurrent  func() (bool, error)
	// lifetime is for those shared requests and watches.
	lifetime context.Context
}

func (a *App) newPipeline(ctx context.Context, command command, options Options) (context.Context, *pipeline) {
	p := &pipeline{App: a, command: command, options: options, sealer: diff.Key(rand.Text())}
	p.blueprint = &blueprint{files: options.Files, appName: a.Name, namespace: a.Client.Namespace, cluster: a.Client}
	ctx, p.stop = context.WithCancelCause(ctx)
	p.lifetime, p.clock = ctx, newWaitClock(cmp.Or(options.WaitTimeout, defaultWaitTimeout))
	p.halted, p.halt = context.WithCancel(context.WithoutCancel(ctx))
	p.comparing, p.writing = make(turns, maxAtWork), make(turns, cmp.Or(max(options.Concurrency, 0), maxAtWork))
	p.runners = terraform.NewRunners(ctx, a.Client, string(a.Label()), a.Runners, terraform.Observer{
		Log:      a.emitLog,
		Progress: a.emitter(Progress), Activity: a.emitter(Activity),
	})
	// A Job's image or the cluster's admission may set a variable, and --changed may run no engine at all.
	p.environmentOpen = p.runners.InJobs() || options.Changed
	p.neighbours = sync.OnceValues(func() ([]*app.Record, error) { return p.listNeighbours(ctx) })
	p.crdCurrent = sync.OnceValues(func() (bool, error) { return p.checkCRD(ctx) })
	return ctx, p
}

// close winds the command up, and adds what goes wrong in doing so to its error.
func (p *pipeline) close(ctx context.Context, err error) error {
	for _, node := range p.terraformNodes {
		node.stopLookahead()
	}
	p.halt()
	_ = p.lingering.Wait() // unless the apply has failed, it has heard from them
	p.background.Wait()
	p.runners.Close()
	err = errors.Join(err, p.finish(ctx, err))
	p.stop(nil)
	return err
}
