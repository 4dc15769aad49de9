package runner

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/klog/v2"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/protocol"
)

// Main is the first process of a Job's pod, and returns its exit code. Its arguments are
// protocol.RunnerCommand, the namespace and the Job.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) != 3 || args[0] != protocol.RunnerCommand {
		fmt.Fprintln(stderr, "Error: this is the runner, which tfapp starts in a Job's pod; see `tfapp --help`")
		return 1
	}
	// client-go logs errors that it also returns, and would do so unmasked.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	// No second signal may end a runner, which can hold the only copy of a state.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := serveJob(ctx, args[1], args[2], stdout); err != nil {
		fmt.Fprintln(stderr, "Error:", err)
		return 1
	}
	return 0
}

func serveJob(ctx context.Context, namespace, job string, log io.Writer) error {
	if err := os.MkdirAll(protocol.PodHomeDir, 0o755); err != nil {
		return err
	}
	client, err := kube.Connect(kube.Options{Namespace: namespace})
	if err != nil {
		return err
	}
	watching, stop := context.WithCancel(ctx)
	wrote, err := serveOrders(ctx, client, jobLink(watching, client, job, log))
	if stop(); wrote && err == nil {
		kube.Sleep(ctx, protocol.Linger) // until the CLI deletes the Job
	}
	return err
}
