package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"tfapp.dev/tfapp/pkg/app"
	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/resources"
)

// Rename gives the app another name, and its record another namespace. Its objects and states stay
// where they are and get the new label. An interrupted rename is finished by running it again.
func (a *App) Rename(ctx context.Context, namespace, name string) (err error) {
	ctx, p := a.newPipeline(ctx, renameCommand, Options{})
	defer func() { err = p.close(ctx, err) }()
	store, label := app.Store{Client: a.Client, Namespace: namespace, Name: name}, resources.LabelFor(namespace, name)
	if label == a.Label() {
		return fmt.Errorf("app %s has that name already", name)
	}
	if err := p.survey(ctx); err != nil {
		return err
	}
	if !p.record.Exists() {
		return a.absent()
	}
	held, err := store.Lock().Acquire(ctx, p.holder())
	if err != nil {
		return fmt.Errorf("locking app %s: %w", name, err)
	}
	defer func() { err = errors.Join(err, held.Release(ctx)) }()
	p.session.summary = fmt.Sprintf("rename %s/%s to %s/%s", a.Client.Namespace, a.Name, namespace, name)
	taken, err := store.Read(ctx)
	if err != nil {
		return err
	}
	if taken.Exists() && (len(taken.History) == 0 || taken.History[len(taken.History)-1].Summary != p.session.summary) {
		return fmt.Errorf("there is an app %s in namespace %s already; pick another name", name, namespace)
	}
	if err := p.begin(ctx); err != nil {
		return err
	}

	// The new record comes first and the old one goes last, so that every object is always on one.
	renamed := *p.record
	renamed.Name, renamed.History = name, slices.Clone(renamed.History)
	if err := store.Save(ctx, &renamed); err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, resources.AppLabel, label)
	relabel := func(key resources.Key) error {
		resource, _, err := a.servedResource(ctx, p.objects[key].GroupVersionKind())
		if err == nil {
			_, err = a.Client.Metadata(resource, key.Namespace).Patch(ctx, key.Name, types.MergePatchType, patch)
		}
		return about(resources.Origin{}, key, kube.IgnoreNotFound(err))
	}
	give := func(key resources.Key) (err error) {
		if stored := p.states[key]; stored.App() == string(a.Label()) {
			_, err = stored.Provide(ctx, string(label))
		}
		return about(resources.Origin{}, key, err)
	}
	err = errors.Join(each(slices.Collect(maps.Keys(p.states)), give), each(slices.Collect(maps.Keys(p.objects)), relabel))
	renamed.Finish(err)
	err = errors.Join(err, store.Save(ctx, &renamed))
	p.session.complete = err == nil
	return err
}
