package runner

import (
	"context"
	"errors"
	"io"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/state"
)

// jobLink connects to a Job's Secrets, and watches its Order until ctx ends.
func jobLink(ctx context.Context, client *kube.Client, job string, log io.Writer) protocol.Link {
	orders := state.Blob[protocol.Order]{Client: client, Namespace: client.Namespace, Name: protocol.OrderName(job)}
	reports := state.Blob[protocol.Report]{Client: client, Namespace: client.Namespace, Name: protocol.ReportName(job)}
	return protocol.Link{
		Namespace: client.Namespace,
		Job:       job,
		WorkDir:   protocol.PodWorkDir,
		Orders:    watchOrders(ctx, orders),
		Send:      sendTo(reports.Writer()),
		Log:       log,
	}
}

// watchOrders delivers each version of the Order. It sits out errors and absence: a new Role takes a
// moment to count, and an Order that vanishes must not stop a write. The idle timeout ends the wait.
func watchOrders(ctx context.Context, blob state.Blob[protocol.Order]) <-chan protocol.Order {
	orders := make(chan protocol.Order, 1)
	updates := blob.Client.Secrets(blob.Namespace).Watch(ctx, kube.Named(blob.Name)).Follow(ctx, blob.Name)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case update := <-updates:
				order, err := blob.Open(ctx, update.Object)
				for attempt := 0; err != nil && len(updates) == 0 && kube.Sleep(ctx, backoff(attempt)); attempt++ {
					order, err = blob.Open(ctx, update.Object)
				}
				if err == nil && order != nil {
					kube.Offer(orders, *order)
				}
			}
		}
	}()
	return orders
}

// sendTo writes Reports. For one that does not fit it asks for room and fails, so that it is sent again.
func sendTo(writer *state.Writer[protocol.Report]) func(context.Context, protocol.Report) error {
	return func(ctx context.Context, report protocol.Report) error {
		err := writer.Write(ctx, &report)
		if full, ok := errors.AsType[*state.NoRoomError](err); ok {
			wants := protocol.Room{State: report.Wants.State, Report: full.Parts}
			request := protocol.Report{Serial: report.Serial, Phase: protocol.Planning, Wants: wants, LogLines: report.LogLines}
			return errors.Join(err, writer.Write(ctx, &request))
		}
		return err
	}
}
