package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/resources"
	"tfapp.dev/tfapp/pkg/state"
	"tfapp.dev/tfapp/pkg/terraform"
	"tfapp.dev/tfapp/pkg/value"
)

// operation is a command on one Terraform's state.
type operation struct {
	*infrastructure
	// node is set if the Terraform was found in the given files.
	node *terraformNode
}

func (a *App) operate(ctx context.Context, command command, name string, files Files, do func(context.Context, *operation) error) (err error) {
	ctx, p := a.newPipeline(ctx, command, Options{Files: files})
	defer func() { err = p.close(ctx, err) }()
	if err := p.survey(ctx); err != nil {
		return err
	}
	if err := p.linkUpserts(); err != nil {
		return err
	}
	o := &operation{}
	if len(files.Sources) > 0 {
		key, err := pickTerraform(p.order, a.Client.Namespace, name)
		if err != nil {
			return err
		}
		o.node = p.terraformNodes[key]
		o.infrastructure = o.node.infra
	} else {
		key, err := pickTerraform(p.keys(), a.Client.Namespace, name)
		if err != nil && (command != pushCommand || len(validation.IsDNS1123Subdomain(name)) > 0) {
			return fmt.Errorf("%w; before its first deploy, pass its files with -f", err)
		} else if err != nil {
			key = terraformKey(a.Client.Namespace, name)
			if p.states[key], err = a.stateStore(key).Read(ctx); err != nil {
				return err
			}
			p.kinds.Add(apis.TerraformKind, key.Namespace)
		}
		o.infrastructure = p.newInfrastructure(key)
	}
	p.upserts.steps = nil // nothing of the files is deployed
	defer o.run.Close()
	if owner := o.stored.App(); owner != "" && owner != string(a.Label()) {
		return about(resources.Origin{}, o.key, fmt.Errorf("its state belongs to another app (label %s); `tfapp deploy --adopt` takes it over", owner))
	}
	return about(resources.Origin{}, o.key, do(ctx, o))
}

func (o *operation) request(ctx context.Context, action protocol.Action) (terraform.Request, error) {
	if o.node == nil {
		return o.recordedRequest(ctx, action)
	}
	request, _, err := o.node.request(ctx, stored)
	if errors.Is(err, errUnknown) || err == nil && action == protocol.Run && !request.Task.Inputs.Known() {
		return request, errors.New("it needs values that are not there yet; deploy what it depends on first, with --only")
	}
	request.Task.Action, request.Task.PlanFrom, request.Task.Digest = action, "", ""
	return request, o.node.locate(err)
}

// write has a runner change the state.
func (o *operation) write(ctx context.Context, request terraform.Request) error {
	head, err := o.provide(ctx)
	if err == nil {
		err = o.stored.Archive(ctx, o.stored.State)
	}
	if err != nil {
		return err
	}
	o.ran = true
	report, err := o.run.Write(ctx, request, head)
	if err := errors.Join(o.conclude(ctx, err), o.publish(ctx, nil)); err != nil {
		return err
	}
	if request.Task.Action == protocol.Run && report.LogCut {
		return errors.New("the engine's command succeeded, but its output was cut short; `tfapp logs` has its end")
	}
	return nil
}

// replace writes a state that tfapp keeps, which takes no engine.
func (o *operation) replace(ctx context.Context, parsed *state.TFState, tfstate string, force bool) error {
	if _, err := o.provide(ctx); err != nil {
		return err
	}
	err := o.stored.Edit(ctx, func(current *state.State) (*state.State, error) {
		if current == nil {
			current = &state.State{}
		}
		if !force {
			if err := parsed.Follows(cmp.Or(current.Info, o.expected(o.key))); err != nil {
				return nil, err
			}
		}
		// The outputs stay those of the last good apply, until the next deploy has worked them out.
		next := *current
		next.Info, next.TFState = parsed.Info("", current.Info.Workspace), tfstate
		next.Digest, next.Resources = "", nil
		var redactor value.Redactor
		redactor.Add(current.Secrets...)
		for _, address := range slices.Sorted(maps.Keys(parsed.Instances)) {
			next.Resources = append(next.Resources, redactor.Redact(address))
		}
		return &next, o.stored.Archive(ctx, current)
	})
	if err != nil {
		return err
	}
	o.ran = true
	return errors.Join(o.reload(ctx), o.publish(ctx, nil))
}
