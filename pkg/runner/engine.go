package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"

	"github.com/hashicorp/go-version"
	tfjson "github.com/hashicorp/terraform-json"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/value"
)

// engine is Terraform or OpenTofu in one directory.
//
// It is run directly, because terraform-exec starts it once more for each directory, only to ask its version.
type engine struct {
	path, dir string
	env       environment
	// release is nil until a command has told it.
	release *version.Version
}

func newEngine(kind apis.Engine, dir string, env environment) (*engine, error) {
	path, err := exec.LookPath(kind.Binary())
	if err != nil {
		return nil, fmt.Errorf("%s is not on the runner's PATH; install it, or name an image that has it: %w", kind.Binary(), err)
	}
	return &engine{path: path, dir: dir, env: env}, nil
}

// command prepares a call. When ctx ends the engine is interrupted once, and killed only after protocol.StopTimeout.
func (e *engine) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, e.path, args...)
	cmd.Dir, cmd.Env = e.dir, e.env.with(environment{"TF_INPUT": "0", "TF_IN_AUTOMATION": "1"}).list()
	cmd.SysProcAttr, cmd.WaitDelay = isolated(), protocol.StopTimeout
	cmd.Cancel = func() error { return interruptProcess(cmd.Process) }
	return cmd
}

// run makes a call, and turns its failure into an *engineError. stdout may be nil.
func (e *engine) run(ctx context.Context, stdout io.Writer, args ...string) error {
	var stderr strings.Builder
	cmd := e.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	err := cmd.Start()
	if err == nil {
		markAsBatch(cmd.Process)
		err = cmd.Wait()
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return nil
	case !exited && ctx.Err() != nil:
		return context.Cause(ctx)
	case !exited:
		return err
	}
	failed := &engineError{code: exit.ExitCode(), text: withoutValues(stderr.String())}
	switch {
	case failed.crashed():
		failed.text = fmt.Sprintf("the engine ended abruptly (%s)\n%s", exit, failed.text)
		// The kernel may kill the engine alone, and then the pod never shows OOMKilled.
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signal() == syscall.SIGKILL && ctx.Err() == nil {
			failed.text += "\nIt probably ran out of memory. In a Job, raise resources.limits.memory of the container runner in podTemplate."
		}
	case failed.text == "" && ctx.Err() == nil:
		failed.text = "the engine failed and gave no reason"
	}
	return failed
}

// output is run for a command whose result is what it prints.
func (e *engine) output(ctx context.Context, args ...string) (string, error) {
	var printed strings.Builder
	err := e.run(ctx, &printed, args...)
	return printed.String(), err
}

// stream is run for a command that prints JSON messages, which go to s.
func (e *engine) stream(ctx context.Context, s *stream, args ...string) error {
	s.started = starting.take(ctx)
	defer s.started()
	lines := &lineWriter{each: s.read}
	err := e.run(ctx, lines, args...)
	lines.flush()
	if e.release == nil {
		e.release, _ = version.NewVersion(s.release) // without it, version asks
	}
	if failed, ok := errors.AsType[*engineError](err); ok && len(s.errors) > 0 {
		failed.diagnostics = s.errors
		if !failed.crashed() {
			failed.text = ""
		}
		failed.text = s.describeErrors() + failed.text
	}
	return err
}

// version asks the engine, unless that is known.
func (e *engine) version(ctx context.Context) (*version.Version, error) {
	if e.release != nil {
		return e.release, nil
	}
	var told tfjson.VersionOutput
	text, err := e.output(ctx, "version", "-json")
	if err == nil {
		err = value.Unmarshal([]byte(text), &told)
	}
	if err == nil {
		e.release, err = version.NewVersion(told.Version)
	}
	return e.release, err
}

// show reads a saved plan, and returns it also as the engine printed it.
func (e *engine) show(ctx context.Context, path string) (*tfjson.Plan, string, error) {
	defer starting.take(ctx)()
	text, err := e.output(ctx, "show", "-json", "-no-color", path)
	if err != nil {
		return nil, "", err
	}
	plan := &tfjson.Plan{}
	plan.UseJSONNumber(true)
	return plan, text, plan.UnmarshalJSON([]byte(text))
}

// pullState returns the backend's state, which is empty if there is none.
func (e *engine) pullState(ctx context.Context) (string, error) {
	return e.output(ctx, "state", "pull")
}

// engineError is a command that failed, in the engine's own words.
type engineError struct {
	code int
	text string
	// diagnostics holds the errors of a command that prints JSON.
	diagnostics []tfjson.Diagnostic
}

// Error leaves out the engine's opening "Error: ", since whoever prints it has said that already.
func (e *engineError) Error() string { return strings.TrimPrefix(strings.TrimSpace(e.text), "Error: ") }

// crashed reports whether the engine was killed or panicked, and so had no chance to save.
func (e *engineError) crashed() bool { return e.code != 1 }

// diagnosed returns the engine's errors that have this summary. An engine gives them no other identity.
func diagnosed(err error, summary string) (found []tfjson.Diagnostic) {
	if failed, ok := errors.AsType[*engineError](err); ok {
		for _, diagnostic := range failed.diagnostics {
			if diagnostic.Summary == summary {
				found = append(found, diagnostic)
			}
		}
	}
	return found
}

// withoutValues drops the lines of a plain diagnostic that show the values of expressions.
func withoutValues(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "    ├") && !strings.HasPrefix(line, "    │") {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}

// flags repeats a flag for each of its values.
func flags(name string, values []string) (args []string) {
	for _, value := range values {
		args = append(args, name+"="+value)
	}
	return args
}
