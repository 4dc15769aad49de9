// Package cmd is tfapp's command line: one file for each command, and the wiring between the packages.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"tfapp.dev/tfapp/pkg/deploy"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/runner"
	"tfapp.dev/tfapp/pkg/ui"
)

const (
	exitOK            = 0
	exitError         = 1
	exitChanges       = 2
	exitNeedsApproval = 4
	exitInterrupted   = 130 // as a shell reports SIGINT
)

// exitStatus is an error that only asks for an exit code. It is not a failure, and is not shown.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

const (
	errChanges exitStatus = exitChanges
	// These are kapp's. Its 2 means the opposite of Terraform's.
	errKappNoChanges exitStatus = 2
	errKappChanges   exitStatus = 3
)

// cli is what the commands share. Only one of them runs.
type cli struct {
	ui      *ui.UI
	stdin   io.Reader
	cluster clusterFlags
	runners runnerFlags
	// args is the command line, and recap is set by a deploy or a delete that fails.
	args  []string
	recap *ui.Recap
}

// Main runs the command that args name, and returns its exit code.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	if optional(args, 0) == protocol.RunnerCommand {
		return runner.Main(ctx, args, stdout, stderr)
	}
	// client-go logs errors that it also returns, and would do so unmasked.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	// The collector runs whenever the heap has doubled. With these pages, which are never touched, most commands end first.
	defer runtime.KeepAlive(make([]byte, 12<<20))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	c := &cli{ui: ui.New(stdin, stdout, stderr), stdin: stdin, args: args}
	root := c.rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addBuiltinCommands(root)
	if strings.HasPrefix(optional(args, 0), cobra.ShellCompRequestCmd) {
		c.addCompletions(root)
	}
	command, err := root.ExecuteContextC(ctx)

	end := ui.Ending{Command: nameOf(command), ExitCode: exitCode(err), Recap: c.recap}
	if _, ok := errors.AsType[exitStatus](err); !ok {
		end.Err = err
	}
	if _, ok := errors.AsType[usageError](err); ok {
		end.Hint = fmt.Sprintf("Run '%s --help' for usage.", command.CommandPath())
		if c.ui.Format == ui.Text {
			c.ui.Format = formatIn(args)
		}
	}
	if lost := c.ui.Finish(end); lost {
		return exitError
	}
	return end.ExitCode
}

// nameOf is a command's path without the program's name.
func nameOf(command *cobra.Command) string {
	return strings.TrimPrefix(command.CommandPath(), command.Root().Name()+" ")
}

func exitCode(err error) int {
	_, needsApproval := errors.AsType[*deploy.ApprovalError](err)
	status, isStatus := errors.AsType[exitStatus](err)
	switch {
	case err == nil:
		return exitOK
	case isStatus:
		return int(status)
	case needsApproval:
		return exitNeedsApproval
	}
	return exitError
}

func (c *cli) rootCommand() *cobra.Command {
	root := group(&cobra.Command{
		Use:   "tfapp",
		Short: "Deploy Kubernetes manifests and Terraform as one app",
		Long: `tfapp deploys Kubernetes manifests and Terraform as one app, with one plan, one
approval and one dependency graph. Nothing of it stays running in the cluster.

Exit codes: 0 done, 1 error, 2 changes (plan --detailed-exitcode), 4 a further
approval is needed.`,
		Example: `  tfapp deploy -a shop -f shop/
  tfapp inspect -a shop
  tfapp delete -a shop`,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, args []string) error {
			c.stopGracefully(command)
			return c.settleFlags(command, args)
		},
	})
	root.SetFlagErrorFunc(flagError)
	root.SetUsageFunc(c.usage)
	c.cluster.add(root.PersistentFlags())
	addKappJSONFlag(root.PersistentFlags(), &c.ui.Format)
	addKappOnlyFlags(root.PersistentFlags())

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Change an app:", c.deployCommand(), c.planCommand(), c.deleteCommand(), c.appGroupCommand())
	section("Check files, with no cluster:", c.validateCommand(), c.graphCommand())
	section("Look at apps:", c.inspectCommand(), c.listCommand(), c.historyCommand(), c.logsCommand(), c.outputCommand(), c.labelCommand())
	section("Maintain and repair:", c.stateCommand(), c.runCommand(), c.cancelCommand(), c.unlockCommand(), c.renameCommand())
	root.AddCommand(c.appChangeCommand(), c.deployConfigCommand(), c.installCommand(), c.imageCommand(), c.convertCommand(), c.versionCommand())
	return root
}

// blankRoot is a tree of commands to look at, not to run.
func blankRoot() *cobra.Command { return (&cli{ui: ui.New(nil, io.Discard, io.Discard)}).rootCommand() }

// settleFlags does what must follow the parsing of the global flags.
func (c *cli) settleFlags(command *cobra.Command, _ []string) error {
	c.cluster.readEnvironment()
	return c.vetKappOnlyFlags(command.Flags())
}

// onApp gives a command the -a flag, and makes it run on that app.
func (c *cli) onApp(command *cobra.Command, run appAction) *cobra.Command {
	return c.onAppOrLabel(command, func(ctx context.Context, app *deploy.App, args []string) error {
		if strings.HasPrefix(app.Name, labelPrefix) {
			return usagef("only inspect, logs and delete take -a %sSELECTOR; name an app", labelPrefix)
		}
		return run(ctx, app, args)
	})
}

// labelPrefix starts an app's name that is a label selector.
const labelPrefix = "label:"

type appAction func(ctx context.Context, app *deploy.App, args []string) error

// onAppOrLabel is onApp for a command that needs no record.
func (c *cli) onAppOrLabel(command *cobra.Command, run appAction) *cobra.Command {
	command.Flags().StringVarP(&c.ui.App, "app", "a", "", "the `APP`'s name (required)")
	command.RunE = func(command *cobra.Command, args []string) error {
		if c.ui.App == "" {
			return usagef("name the app with -a")
		}
		app, err := c.newApp(c.ui.App)
		if err != nil {
			return err
		}
		return run(command.Context(), app, args)
	}
	return command
}

func (c *cli) newApp(name string) (*deploy.App, error) {
	runners, err := c.runners.resolve()
	if err != nil {
		return nil, err
	}
	client, err := c.connect()
	if err != nil {
		return nil, err
	}
	return &deploy.App{Client: client, Name: name, Runners: runners, Events: c.ui.Event}, nil
}

// sibling is a handle on another app of the same namespace.
func sibling(app *deploy.App, name string) *deploy.App {
	other := *app
	other.Name = name
	return &other
}

// done confirms that a command with no result has succeeded, or passes its error on.
func (c *cli) done(err error, format string, args ...any) error {
	if err == nil {
		c.ui.Notice(format, args...)
	}
	return err
}

func (c *cli) warn(text string) { c.ui.Event(deploy.Event{Kind: deploy.Warning, Text: text}) }
