package deploy

import (
	"context"
	"reflect"
	"time"

	"tfapp.dev/tfapp/pkg/app"
	"tfapp.dev/tfapp/pkg/kube"
)

// What stands here only saves round trips. A command is correct without any of it.

// askAhead sends the questions that later steps would each wait for. The answers are kept, and so are the errors.
func (p *pipeline) askAhead(ctx context.Context, record *app.Record) {
	if p.command != planCommand {
		go func() { _, _ = p.Client.MayDoAll(ctx) }()
	}
	if !record.Exists() {
		go func() { _, _ = p.get(target{keyOf(kube.Namespaces, "", p.Client.Namespace), kube.Namespaces}) }()
	}
	if p.desiresTerraform() {
		go func() { _, _ = p.crdCurrent() }()
	}
}

func (p *pipeline) desiresTerraform() bool {
	return len(p.desired.Namespaces(kube.Terraforms.GroupKind())) > 0
}

// earlyList is a list of the files' kinds that did not wait for the record.
type earlyList struct {
	began time.Time
	// found delivers nil if the list failed.
	found chan *inventory
}

// listAhead returns nil where that cannot help. A Terraform's state changes unseen by the record.
func (p *pipeline) listAhead(ctx context.Context) *earlyList {
	if len(p.desired) == 0 || p.desiresTerraform() || p.selector() != "" || p.options.SearchAllKinds {
		return nil
	}
	early := &earlyList{began: time.Now(), found: make(chan *inventory, 1)}
	unread := &app.Record{}
	p.askAhead(ctx, unread)
	go func() {
		found, err := p.list(ctx, unread, p.desired, reach{data: true})
		if err != nil {
			found = nil
		}
		early.found <- found
	}()
	return early
}

// confirm returns the inventory if the record shows that no command wrote after the list, or else nil.
func (p *pipeline) confirm(early *earlyList, record *app.Record) *inventory {
	if early == nil {
		return nil
	}
	if record.Exists() && (!record.AtRestSince(p.Client.Now().Add(-time.Since(early.began))) ||
		!reflect.DeepEqual(record.Kinds.With(p.desired), p.desired)) {
		return nil
	}
	listed := <-early.found
	if listed == nil || !record.Exists() && len(listed.objects) > 0 {
		return nil
	}
	found := newInventory(record, p.desired)
	found.objects = listed.objects
	return found
}

// lockAhead takes the lock beside the dry runs, where a write is certain and nobody will be asked.
// A Terraform's plan takes too long to keep other commands out for the sake of a round trip.
func (p *pipeline) lockAhead(ctx context.Context) {
	if !p.options.Yes || p.options.Approved != nil || p.selector() != "" || len(p.terraformNodes)+p.destroyers > 0 || !p.changesRecord() {
		return
	}
	p.session.locking.Go(func() {
		// What fails here, start tries again and reports.
		if p.Client.Require(ctx, recordPermissions(p.Client.Namespace)) == nil {
			_ = p.lock(ctx)
		}
	})
}
