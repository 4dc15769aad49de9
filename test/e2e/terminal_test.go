package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"tfapp.dev/tfapp/test/screen"
)

func (p *process) screen() *screen.Screen {
	return screen.Play(p.output.String(), terminalColumns, terminalRows)
}

// waitOnScreen waits until the terminal shows all the patterns at once.
func (p *process) waitOnScreen(patterns ...string) {
	p.t.Helper()
	played := 0
	p.await(fmt.Sprintf("a screen with %q", patterns), func() bool {
		length := len(p.output.String())
		if length == played {
			return false
		}
		played = length
		shown := p.screen().String()
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(shown) {
				return false
			}
		}
		return true
	})
}

// wantSaneScreen checks that the view has gone, and has left nothing amiss.
func (p *process) wantSaneScreen() {
	p.t.Helper()
	if shown := p.screen(); len(shown.Faults) > 0 || !shown.Sane || regexp.MustCompile(`ing for \d+s`).MatchString(shown.String()) {
		p.t.Errorf("faults %q, sane %v:\n%s", shown.Faults, shown.Sane, shown)
	}
}

const ctrlC = "\x03"

func TestTheLiveViewFollowsADeployToItsFailure(t *testing.T) {
	matrix(t, []variant{{"terraform", "job"}, {"opentofu", "local"}}, func(t *testing.T, s *sandbox) {
		s.write(stepModule, chainApp, `
-- app/step/first.tf --
resource "terraform_data" "first" {}
resource "terraform_data" "last" {
  input = terraform_data.this.id
  provisioner "local-exec" { command = "test ${var.name} = a" }
}
`)
		release := s.ledger().hold("create-a")
		deploy := s.startInTerminal(onDemo("deploy")...)
		deploy.waitOnScreen(`Continue\? \[yN\]\n$`)
		deploy.wantSaneScreen()
		deploy.press("y\n")
		deploy.waitOnScreen(`Applying for \w+: 1 running, 2 waiting`, `running +Terraform/a +\w+s  1/3 resources`,
			`waiting +Terraform/b +for Terraform/a`, `waiting +ConfigMap/result +for Terraform/b`)

		must(t, pty.Setsize(deploy.terminal, &pty.Winsize{Rows: 6, Cols: 40}))
		deploy.waitOnScreen(`\nApplying for .*\n  running .*\n  waiting .{26}\.\.\.\n$`)
		must(t, pty.Setsize(deploy.terminal, &pty.Winsize{Rows: terminalRows, Cols: terminalColumns}))
		release()

		deploy.wantExit(exitError)
		deploy.waitOnScreen(`done +Terraform/a +\w+s  3/3 resources, created\n  failed +Terraform/b +\w+s  2/3 resources, local-exec`,
			`(?s)\nError: .*\n\n`+regexp.QuoteMeta(`Applied: 1 (Terraform/a)
Failed: 1 (Terraform/b)
Skipped: 1 (ConfigMap/result)
Terraform/b had made 2 of 3 resource changes.
To see more:
  tfapp logs -a demo b
To try again:
  tfapp deploy -a demo -f app
`)+"$")
		deploy.wantSaneScreen()
		s.run(exitOK, "logs", "-a", "demo", "b").wantOutput("(2/3)")

		s.wantCompletions("demo", "inspect", "-a")
		s.wantCompletions("a b", "logs", "-a", "demo")
		s.wantCompletions("a b", "delete", "-a", "demo", "--allow-destroy")
		s.wantCompletions("a b", "deploy", "-a", "demo", "--only")
		s.wantCompletions("a: b:", "plan", "-a", "demo", "--replace")
		s.wantCompletions("value", "output", "-a", "demo", "a")
		s.wantCompletions("", "logs", "-a", "other")
	})
}

func (s *sandbox) wantCompletions(want string, args ...string) {
	s.t.Helper()
	eventually(s.t, func() error { // completion gives up on a slow server
		offered := strings.Fields(s.run(exitOK, append(append([]string{"__complete"}, args...), "")...).stdout)
		if got := strings.Join(offered[:len(offered)-1], " "); got != want {
			return fmt.Errorf("after %q: got %q, want %q", args, got, want)
		}
		return nil
	})
}

func TestATerminalIsLeftSaneAndGetsOnlyWhatItCanShow(t *testing.T) {
	s := newSandbox(t)
	s.write(configMapApp, `
-- app/held.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: held, finalizers: [example.com/hold]}
`)
	s.deploy()
	t.Cleanup(func() { s.kubectl("patch", "configmap/held", "-p", `{"metadata":{"finalizers":null}}`) })
	interrupt := func(pattern string) result {
		deletion := s.startInTerminal(onDemo("delete", "-y")...)
		deletion.waitOnScreen(pattern)
		deletion.press(ctrlC)
		deletion.wantExit(exitError)
		deletion.waitOnScreen(`(?s)Error: interrupted\n.*To try again:\n  tfapp delete -a demo -y\n$`)
		deletion.wantSaneScreen()
		return deletion.result()
	}
	const view, red = `running +ConfigMap/held +\w+s .*example.com/hold`, "\x1b[31m"
	interrupt(view).wantOutput(red)
	s.setenv("NO_COLOR", "1")
	if r := interrupt(view); regexp.MustCompile(`\x1b\[[\d;]*m`).MatchString(r.output) {
		t.Errorf("NO_COLOR does not hold: %q", r.output)
	}
	s.setenv("NO_COLOR", "")
	s.setenv("TERM", "dumb")
	interrupt(`ConfigMap/held: waiting: .*example.com/hold`).wantNoOutput("\x1b")
}
