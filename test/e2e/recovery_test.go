package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// slowApp is a Terraform that creates first, second and third in turn, and a ConfigMap after it.
var slowApp = tfFile("slow", "source: ./slow", "vars: {tag: ''}") + `
-- app/slow/main.tf --
variable "tag" {}

resource "terraform_data" "first" {
  provisioner "local-exec" { command = "@ledger@/first${var.tag}" }
}
resource "terraform_data" "second" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "@ledger@/second${var.tag}" }
}
resource "terraform_data" "third" {
  depends_on = [terraform_data.second]
  provisioner "local-exec" { command = "@ledger@/third${var.tag}" }
}

output "id" { value = terraform_data.third.id }
-- app/result.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: result}
data: {id: "${tf:slow.id}"}
`

// deployUntil starts a deploy, and returns once it is held at the event.
func (s *sandbox) deployUntil(event string, flags ...string) (deploy *process, release func()) {
	s.t.Helper()
	release = s.ledger().hold(event)
	deploy = s.start(onDemo("deploy", append(flags, "-y")...)...)
	s.ledger().waitFor(deploy, event)
	return deploy, release
}

// runningPods lists pods as pod/NAME.
func (s *sandbox) runningPods() []string {
	s.t.Helper()
	return strings.Fields(s.kubectl("get", "pods", "--field-selector=status.phase=Running", "-o", "name"))
}

// awaitFirstSaved waits for the upload that follows each resource. OpenTofu writes its state only
// now and then, so under it there is nothing to wait for.
func (s *sandbox) awaitFirstSaved() {
	s.t.Helper()
	if s.engine != "terraform" {
		return
	}
	eventually(s.t, func() error {
		if r := s.start(onDemo("state pull", "slow")...).wait(); !strings.Contains(r.stdout, `"first"`) {
			return fmt.Errorf("the first resource is not in the state\n%s", r)
		}
		return nil
	})
}

// deployUntilFrozen is deployUntil the event "second", where the engine in the pod is then stopped.
func (s *sandbox) deployUntilFrozen(flags ...string) (deploy *process, pod string, release func()) {
	s.t.Helper()
	s.edit("app/slow/main.tf", `"second" {`, `"second" {
  provisioner "local-exec" { command = "echo $PPID >/tmp/engine.pid" }`)
	deploy, release = s.deployUntil("second", flags...)
	s.awaitFirstSaved()
	eventually(s.t, func() error { // a runner may be at work before its pod shows as running
		pods := s.runningPods()
		if len(pods) != 1 {
			return fmt.Errorf("want one running pod, got %v", pods)
		}
		pod = pods[0]
		return nil
	})
	must(s.t, s.signalEngine(pod, "STOP"))
	// After a failure a frozen engine would keep the namespace for the pod's whole grace period.
	s.t.Cleanup(func() { _ = s.signalEngine(pod, "CONT") })
	return deploy, pod, release
}

func (s *sandbox) signalEngine(pod, signal string) error {
	_, err := s.tryKubectl("", "exec", pod, "--", "sh", "-c", "kill -"+signal+" $(cat /tmp/engine.pid)")
	return err
}

// wantRecoveryFromKill follows a kill at the event "second". Each started resource must be in the
// state or be named, and a plain deploy must finish the work.
func (s *sandbox) wantRecoveryFromKill() {
	s.t.Helper()
	s.ledger().want("first", "second")
	state := s.pulled("slow")
	deploy := s.deploy()
	for _, name := range []string{"first", "second"} {
		if !state.has(name) {
			deploy.wantOutput("terraform_data." + name + " is possibly untracked")
		}
	}
	if s.engine == "terraform" || state.has("first") {
		s.ledger().want("second", "third")
	} else {
		s.ledger().want("first", "second", "third")
	}
	s.wantPresent("configmap/result")
}

// wantGracefulStop follows a stop at the event "second", which left the engine time to save.
func (s *sandbox) wantGracefulStop(deploy *process, release func()) {
	s.t.Helper()
	if r := deploy.wait(); r.code <= exitOK {
		s.t.Fatalf("a stopped deploy should fail\n%s", r)
	}
	s.ledger().want("first", "second")
	s.wantAbsent("configmap/result")
	if state := s.pulled("slow"); !state.has("first") || !state.has("second") {
		s.t.Errorf("want both started resources in the state:\n%s", state.text)
	}

	release()
	s.deploy().wantNoOutput("untracked")
	s.ledger().want("second", "third") // the interrupted one was tainted
}

func TestADeployAttachesToTheJobOfAKilledOne(t *testing.T) {
	matrix(t, bothEnginesInJobs, func(_ *testing.T, s *sandbox) {
		s.write(slowApp)
		killed, release := s.deployUntil("second")
		killed.signal(syscall.SIGKILL)
		killed.wait()

		other := s.elsewhere()
		other.write(slowApp)
		deploy := other.start(onDemo("deploy", "-y")...)
		deploy.waitFor("attaching")
		release()
		deploy.wantExit(exitOK).wantNoOutput("untracked")
		s.ledger().want("first", "second", "third")
		s.wantPresent("configmap/result")

		s.run(exitOK, onDemo("delete", "-y")...)
		s.wantNothingLeft()
	})
}

func TestAKilledLocalRunnerLosesNothingSilently(t *testing.T) {
	matrix(t, []variant{{"terraform", "local"}, {"opentofu", "local"}}, func(_ *testing.T, s *sandbox) {
		s.write(slowApp)
		killed, release := s.deployUntil("second")
		s.awaitFirstSaved()
		killed.signal(syscall.SIGKILL)
		killed.wait()
		release()
		s.wantRecoveryFromKill()
	})
}

func TestAPodDeletedGracefullySavesItsState(t *testing.T) {
	matrix(t, bothEnginesInJobs, func(_ *testing.T, s *sandbox) {
		s.write(slowApp)
		deploy, release := s.deployUntil("second")
		s.kubectl("delete", "pods", "--all", "--wait=false")
		s.wantGracefulStop(deploy, release)
	})
}

func TestAPodDeletedByForceLosesNothingSilently(t *testing.T) {
	matrix(t, bothEnginesInJobs, func(_ *testing.T, s *sandbox) {
		s.write(slowApp)
		// The kubelet still sends SIGTERM. A frozen engine cannot save on it, as on a node that died.
		deploy, pod, release := s.deployUntilFrozen()
		s.kubectl("delete", pod, "--grace-period=1", "--wait=false")
		s.kubectl("delete", pod, "--force", "--grace-period=0", "--ignore-not-found")

		deploy.wantExit(exitError).wantOutput("was deleted", "without being in the state", "terraform_data.second")
		release()
		s.wantRecoveryFromKill()
	})
}

func TestCancelStopsAnApplyGracefully(t *testing.T) {
	s := newSandbox(t)
	s.write(slowApp)
	s.edit("app/slow.yaml", "spec:", "spec:\n  retries: 2") // a cancelled run is not one to retry
	deploy, release := s.deployUntil("second")
	s.elsewhere().run(exitOK, onDemo("cancel")...).wantOutput("slow")
	s.wantGracefulStop(deploy, release)
}

func TestTheFirstInterruptStopsGracefully(t *testing.T) {
	matrix(t, bothEnginesOnce, func(t *testing.T, s *sandbox) {
		s.write(slowApp)
		deploy, release := s.deployUntil("second", "-o", "json")
		must(t, syscall.Kill(-deploy.cmd.Process.Pid, syscall.SIGINT)) // a terminal signals the whole group
		deploy.waitFor("Stopping gracefully")
		s.wantGracefulStop(deploy, release)
		deploy.result().wantJSON("outcomeTotals.failed", "1")
	})
}

func TestTheSecondInterruptLeavesAtOnce(t *testing.T) {
	const exitOnInterrupt = 130
	s := newSandbox(t)
	s.write(slowApp)
	deploy, pod, release := s.deployUntilFrozen("-o", "json")

	deploy.signal(syscall.SIGINT)
	deploy.waitFor("still running")
	deploy.signal(syscall.SIGINT)
	deploy.wantExit(exitOnInterrupt).wantOutput("attaches")
	s.wantField(pod, ".status.phase", "Running")
	s.ledger().want("first", "second")

	release()
	must(t, s.signalEngine(pod, "CONT"))
	s.deploy().wantNoOutput("untracked")
	if events := s.ledger().take(); slices.Contains(events, "first") {
		t.Errorf("a finished resource was created again: %v", events)
	}
	s.wantPresent("configmap/result")
}

func TestTheSecondOfTwoDeploysNamesTheFirst(t *testing.T) {
	matrix(t, bothEnginesOnce, func(_ *testing.T, s *sandbox) {
		s.write(slowApp)
		first, release := s.deployUntil("second")

		other := s.elsewhere()
		other.write(slowApp)
		other.run(exitError, onDemo("deploy", "-y")...).wantOutput("locked by", pidOf(first))

		release()
		first.wantExit(exitOK)
		s.ledger().want("first", "second", "third")
	})
}

func pidOf(p *process) string { return fmt.Sprintf("pid %d", p.cmd.Process.Pid) }

func TestUnlockFencesOffAFrozenHolder(t *testing.T) {
	s := newLocalSandbox(t)
	s.write(slowApp)
	frozen, release := s.deployUntil("second")
	s.awaitFirstSaved()
	frozen.signal(syscall.SIGSTOP)
	s.ledger().want("first", "second")

	other := s.elsewhere()
	other.write(slowApp)
	other.edit("app/slow.yaml", "''", "-again")
	other.run(exitOK, onDemo("unlock")...).wantOutput(pidOf(frozen))
	other.run(exitOK, onDemo("unlock", "slow")...).wantOutput(pidOf(frozen))
	other.run(exitOK, onDemo("unlock", "slow")...).wantOutput("not held")
	other.deploy().wantOutput("terraform_data.second is possibly untracked")
	s.ledger().want("second-again", "third-again")
	saved := other.pulled("slow")

	frozen.signal(syscall.SIGCONT)
	release()
	frozen.wantExit(exitError)
	if now := other.pulled("slow"); now.text != saved.text {
		t.Errorf("the displaced run wrote the state:\n%s\nwant:\n%s", now.text, saved.text)
	}
	other.plan(exitOK)
}
