package cmd

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"tfapp.dev/tfapp/pkg/ui"
)

var errInterrupted = errors.New("interrupted")

// stopGracefully ends the command's context on the first signal, and the process on the second.
func (c *cli) stopGracefully(command *cobra.Command) {
	parent := command.Context()
	ctx, cancel := context.WithCancelCause(parent)
	command.SetContext(ctx)

	// A closed pipe must not kill an apply. The signal is caught, not ignored, as engines would inherit that.
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	stops := make(chan os.Signal, 2)
	signal.Notify(stops, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(stops, syscall.SIGHUP)
	}
	go func() {
		defer signal.Stop(pipes)
		defer signal.Stop(stops)
		for {
			select {
			case <-parent.Done():
				return
			case received := <-stops:
				if ctx.Err() == nil {
					cancel(errInterrupted)
					// A stalled reader of stderr must not keep the second signal from being seen.
					go c.ui.Notice("Stopping gracefully. Interrupt again to leave at once; Jobs then finish on their own.")
				} else if received != syscall.SIGHUP { // a closing terminal sends several
					c.leave(command)
				}
			}
		}
	}()
}

// leave exits at once, with a moment for the output if anyone is reading it.
func (c *cli) leave(command *cobra.Command) {
	time.AfterFunc(time.Second, func() { os.Exit(exitInterrupted) })
	c.ui.Notice("Leaving. The next command attaches to any Job that still runs.")
	c.ui.Finish(ui.Ending{Command: nameOf(command), ExitCode: exitInterrupted, Err: errInterrupted})
	os.Exit(exitInterrupted)
}
