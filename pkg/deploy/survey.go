package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/app"
	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/resources"
	"tfapp.dev/tfapp/pkg/rules"
	"tfapp.dev/tfapp/pkg/state"
	"tfapp.dev/tfapp/pkg/value"
)

// inventory is an app as it is in the cluster.
type inventory struct {
	record *app.Record
	// rules are those saved with the app, until a deploy has read its files.
	rules *rules.Rules
	// kinds is where it was looked for.
	kinds   app.Kinds
	objects map[resources.Key]*unstructured.Unstructured
	// states has an item for each Terraform that has an object or a state.
	states map[resources.Key]state.Stored
}

// survey reads the files and the cluster, after whatever an earlier command left running has ended.
func (p *pipeline) survey(ctx context.Context) error {
	var record *app.Record
	var early *earlyList
	var inputErr, clusterErr error
	var answered atomic.Bool
	var group sync.WaitGroup
	group.Go(func() {
		if inputErr = p.load(ctx); inputErr == nil && !answered.Load() {
			early = p.listAhead(ctx)
		}
	})
	group.Go(func() {
		defer answered.Store(true)
		clusterErr = together(
			func() (err error) { record, err = p.currentRecord(ctx); return err },
			func() error { return p.chooseKey(ctx) },
			func() error { return p.findKappApp(ctx) },
		)
	})
	group.Wait()
	if err := cmp.Or(inputErr, clusterErr); err != nil {
		return err
	}

	p.askAhead(ctx, record)
	var interrupted bool
	look := func() (err error) {
		p.inventory, err = p.takeInventory(ctx, record, reach{more: p.desired, allKinds: p.options.SearchAllKinds, data: true})
		return err
	}
	firstLook := func() error {
		if p.inventory = p.confirm(early, record); p.inventory != nil {
			return nil
		}
		return look()
	}
	err := together(firstLook, func() (err error) { interrupted, err = p.findLeftovers(ctx, record); return err })
	if err == nil && (interrupted || p.holdsUnsavedState()) {
		if err = p.recover(ctx); err == nil {
			err = look()
		}
	}
	if err != nil {
		return err
	}
	switch {
	case p.selector() != "":
		err = p.narrowToDeployed()
	case p.command == deleteCommand:
		err = p.findOwnedForDeletion(ctx)
	default:
		err = p.adoptKappApp(ctx)
	}
	// A part of the files may well lack the app's Config.
	if len(p.options.Files.Sources) == 0 || p.isPartial() && value.JSON(p.config) == value.JSON(apis.Config{}) {
		p.config = record.Config
	}
	p.rules, p.configText = rules.New(p.config), value.JSON(p.config)
	p.liveVersions, p.scopes = liveVersions(p.objects), p.kappScopes()
	return cmp.Or(err, p.readOtherStates(ctx))
}

// currentRecord reads the record, unless a live command is changing the app.
func (p *pipeline) currentRecord(ctx context.Context) (record *app.Record, err error) {
	read := func() (err error) { record, err = p.store().Read(ctx); return err }
	waited := false
	lock := p.appLock()
	tell := lock.Waiting
	lock.Waiting = func(holder string) { waited = true; tell(holder) }
	err = together(read, func() error { return p.explainLock(lock.AwaitFree(ctx)) })
	if err == nil && waited {
		err = read()
	}
	return record, err
}

// reach says how much of an inventory is wanted.
type reach struct {
	// more are kinds besides the recorded ones, and allKinds asks for a search of every kind.
	more     app.Kinds
	allKinds bool
	// data asks for what ConfigMaps and Secrets hold, which is most of an app's bytes.
	data bool
}

// inventory reads an app that exists.
func (a *App) inventory(ctx context.Context, wanted reach) (*inventory, error) {
	record, err := a.store().Read(ctx)
	if err != nil {
		return nil, err
	}
	found, err := a.takeInventory(ctx, record, wanted)
	if err == nil && a.selector() == "" && !record.Exists() && len(found.objects)+len(found.states) == 0 {
		return nil, a.absent()
	}
	return found, err
}

// ErrAbsent says that an app does not exist.
var ErrAbsent = errors.New("there is no app")

func (a *App) absent() error {
	return fmt.Errorf("%w %s in namespace %s; `tfapp list -A` shows the apps", ErrAbsent, a.Name, a.Client.Namespace)
}

// takeInventory lists the recorded kinds and the given ones. If the record was lost, it searches all kinds.
func (a *App) takeInventory(ctx context.Context, record *app.Record, wanted reach) (*inventory, error) {
	if a.selector() != "" {
		return a.selected(ctx, record)
	}
	kinds := record.Kinds.With(wanted.more)
	found, err := a.list(ctx, record, kinds, wanted)
	if isNew := len(wanted.more) > 0 && len(found.objects)+len(found.states) == 0; err != nil || !wanted.allKinds && (record.Exists() || isNew) {
		return found, err
	}
	swept, err := a.sweep(ctx)
	if err != nil {
		return nil, err
	}
	return a.list(ctx, record, swept.With(kinds), wanted)
}

func newInventory(record *app.Record, kinds app.Kinds) *inventory {
	return &inventory{
		record: record, kinds: kinds, rules: rules.New(record.Config),
		objects: map[resources.Key]*unstructured.Unstructured{}, states: map[resources.Key]state.Stored{},
	}
}

func (a *App) list(ctx context.Context, record *app.Record, kinds app.Kinds, wanted reach) (*inventory, error) {
	found := newInventory(record, kinds)
	var mu sync.Mutex
	listObjects := func(kind app.Kind) error {
		objects, err := a.listKind(ctx, kind, wanted)
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(found.objects, a.Label().Set(objects))
		return err
	}
	listStates := func(namespace string) error {
		heads, err := state.Heads(ctx, a.Client, namespace, string(a.Label()))
		return errors.Join(err, each(slices.Collect(maps.Keys(heads)), func(name string) error {
			key := terraformKey(namespace, name)
			stored, err := a.stateStore(key).Open(ctx, heads[name])
			mu.Lock()
			defer mu.Unlock()
			found.states[key] = stored
			return about(resources.Origin{}, key, err)
		}))
	}
	err := together(
		func() error { return each(kinds, listObjects) },
		func() error { return each(kinds.Namespaces(kube.Terraforms.GroupKind()), listStates) },
	)
	return found, err
}

// listKind makes one request, unless the kind is in several namespaces and the user may not list them all.
func (a *App) listKind(ctx context.Context, kind app.Kind, wanted reach) ([]*unstructured.Unstructured, error) {
	resource, served, err := a.servedResource(ctx, kind.GroupVersionKind())
	if !served || err != nil {
		return nil, err
	}
	list := func(namespace string) ([]*unstructured.Unstructured, error) {
		api := a.Client.Objects(resource, namespace)
		if !wanted.data && (resource == kube.ConfigMaps || resource == kube.Secrets) {
			api = api.Brief()
		}
		return api.List(ctx, kube.Selector{Labels: a.Label().Selector()})
	}
	if len(kind.Namespaces) > 1 {
		if objects, err := list(""); !apierrors.IsForbidden(err) {
			return objects, err
		}
	}
	var mu sync.Mutex
	var all []*unstructured.Unstructured
	err = each(kind.Namespaces, func(namespace string) error {
		objects, err := list(namespace)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, objects...)
		return err
	})
	return all, err
}

// readOtherStates looks for the states that the list by label did not find: those of new Terraforms,
// which may be there all the same, and those whose label was lost.
func (p *pipeline) readOtherStates(ctx context.Context) error {
	wanted := map[resources.Key]bool{}
	for _, key := range p.remembered() {
		wanted[key] = true
	}
	for key := range p.objects {
		wanted[key] = is(key, kube.Terraforms)
	}
	for key, m := range p.manifests {
		if wanted[key] = m.spec != nil; m.spec != nil && m.spec.MovedFrom != "" {
			wanted[terraformKey(key.Namespace, m.spec.MovedFrom)] = true
		}
	}
	maps.DeleteFunc(wanted, func(key resources.Key, terraform bool) bool { return !terraform || p.states[key].Head != nil })
	var mu sync.Mutex
	return each(slices.Collect(maps.Keys(wanted)), func(key resources.Key) error {
		stored, err := p.stateStore(key).Read(ctx)
		mu.Lock()
		defer mu.Unlock()
		p.states[key] = stored
		return about(resources.Origin{}, key, err)
	})
}

// get reads an object that is not the app's, once. It returns nil if there is none.
func (p *pipeline) get(t target) (*unstructured.Unstructured, error) {
	return p.external.Get(t.key, func() (*unstructured.Unstructured, error) {
		return p.Client.Objects(t.resource, t.key.Namespace).Get(p.lifetime, t.key.Name)
	})
}

// namespaceExists takes a namespace that the user may not read to exist.
func (p *pipeline) namespaceExists(name string) (bool, error) {
	key := keyOf(kube.Namespaces, "", name)
	if p.objects[key] != nil || name == p.record.Namespace && p.record.Exists() {
		return true, nil
	}
	found, err := p.get(target{key, kube.Namespaces})
	if apierrors.IsForbidden(err) {
		return true, nil
	}
	return found != nil, err
}
