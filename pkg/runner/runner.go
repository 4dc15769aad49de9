// Package runner runs the engine for one Terraform: inside its pod, or in-process under
// --runner local. It takes Orders, answers with Reports, and masks all text that leaves it.
package runner

import (
	"context"
	"errors"
	"path/filepath"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/protocol"
)

// runner is what lasts from one Task to the next.
type runner struct {
	client  *kube.Client
	link    protocol.Link
	dirs    layout
	orders  *inbox
	reports *reporter
	log     *logger
	mask    *mask
	// signalled is closed when the process is told to end, as it is when its Job is deleted.
	signalled <-chan struct{}
	// workspace is nil until an init has succeeded.
	workspace *workspace
}

// Run serves Orders until it is cancelled, idle for too long or without Orders, or until a Task has
// written. The end of ctx is a cancel. A Task that fails is reported, and is no error of Run's.
func Run(ctx context.Context, client *kube.Client, link protocol.Link) error {
	_, err := serveOrders(ctx, client, link)
	return err
}

func serveOrders(ctx context.Context, client *kube.Client, link protocol.Link) (wrote bool, err error) {
	workDir, err := filepath.Abs(link.WorkDir)
	if err != nil {
		return false, err
	}
	r := &runner{client: client, link: link, dirs: layout(workDir), mask: &mask{}, signalled: ctx.Done()}
	r.log = &logger{out: link.Log, mask: r.mask}
	r.orders = openInbox(ctx, link.Orders)
	defer r.orders.close()
	r.reports = startReporter(ctx, link.Send, r.log)
	defer r.reports.close()

	var current *task
	for !wrote {
		order, err := r.orders.await(r.orders.open, func(order *protocol.Order) bool {
			return current == nil || order.Serial != current.serial
		})
		if err != nil {
			break
		}
		current = &task{runner: r, Task: order.Task, serial: order.Serial}
		r.serve(current)
		wrote = current.wrote
	}
	return wrote, errors.Join(r.dirs.clean(), r.reports.flush(wrote))
}

// serve does one Task and reports how it ended.
func (r *runner) serve(t *task) {
	ctx, done := r.orders.during(t.serial)
	defer done()
	r.reports.begin(t.serial)
	switch err := t.do(ctx); {
	case err == nil:
		r.reports.enter(protocol.Done, nil)
	case errors.Is(err, errAbandoned):
		r.reports.withdraw()
	default:
		r.reports.enter(protocol.Failed, r.failure(err))
	}
}
