package e2e

import (
	"cmp"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"
)

// wantBoundedFailure deploys with a short timeout, and wants a failure that names the cause. A busy
// cluster may not have found the cause by then, so the timeout grows until it has.
func (s *sandbox) wantBoundedFailure(flag, cause string) {
	s.t.Helper()
	for timeout := 2 * time.Second; ; timeout *= 3 {
		r := s.run(exitError, onDemo("deploy", "-y", flag, timeout.String())...)
		if regexp.MustCompile(cause).MatchString(r.failure()) {
			return
		}
		if timeout > patience/4 {
			s.t.Fatalf("want an error that matches %q\n%s", cause, r)
		}
	}
}

// wantError looks only at the final error, and not at the namespace in it, which is named after the test.
func (r result) wantError(text string) {
	r.t.Helper()
	if !strings.Contains(testNamespace.ReplaceAllString(r.failure(), ""), text) {
		r.t.Errorf("want %q in the error\n%s", text, r)
	}
}

// failure is the final error, without the recap, which repeats the command line.
func (r result) failure() string {
	_, message, _ := strings.Cut(r.stderr, "Error:")
	return recapStart.Split(message, 2)[0]
}

var recapStart = regexp.MustCompile(`(?m)^(Nothing was applied|Applied: )`)

var testNamespace = regexp.MustCompile(`e2e-[a-z0-9-]+`)

// unpullableImage is in a registry on a closed loopback port.
func unpullableImage(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String() + "/absent:1"
}

func (s *sandbox) forbidPods() {
	s.t.Helper()
	s.kubectl("create", "quota", "no-pods", "--hard=pods=0")
	s.kubectl("wait", "quota/no-pods", "--for=jsonpath={.status.hard.pods}=0", "--timeout="+patience.String())
}

func TestAPodThatCannotStartNamesTheCause(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		image, selector, cause string
		quota                  bool
	}{
		"image":         {image: unpullableImage(t), cause: "ErrImagePull|ImagePullBackOff"},
		"unschedulable": {selector: "example.com/absent: node", cause: "Unschedulable"},
		"quota":         {quota: true, cause: "exceeded quota"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			if c.quota {
				s.forbidPods()
			}
			s.write(stepModule, stepFile("a", "one", "image: '"+c.image+"'", "podTemplate: {spec: {nodeSelector: {"+c.selector+"}}}"))
			s.wantBoundedFailure("--runner-start-timeout", c.cause)
			s.wantNothingLeft()

			// The same holds for the app's own pods.
			s.remove("app")
			s.write(`
-- app/web.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {` + c.selector + `}
      containers: [{name: web, image: "` + cmp.Or(c.image, suite.busybox) + `"}]
`)
			s.wantBoundedFailure("--wait-timeout", c.cause)
		})
	}
}

func TestARunnerThatDiesAsItStartsNamesTheCause(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ container, cause string }{
		"no shell":  {"env: [{name: PATH, value: /nowhere}]", "executable file not found"},
		"read-only": {"volumeMounts: [{name: tfapp, mountPath: /tfapp, readOnly: true}]", "Read-only file system"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			s.write(stepModule, stepFile("a", "one", "podTemplate: {spec: {containers: [{name: runner, "+c.container+"}]}}"))
			s.run(exitError, onDemo("deploy", "-y")...).wantError(c.cause)
			s.wantNothingLeft()
		})
	}
}

func TestARunnerOutOfMemoryNamesTheCause(t *testing.T) {
	s := newSandbox(t)
	s.write(tfFile("greedy", "source: ./greedy",
		"podTemplate: {spec: {containers: [{name: runner, resources: {limits: {memory: 128Mi}}}]}}"), `
-- app/greedy/main.tf --
output "size" { value = length(format("%300000000s", "")) }
`)
	s.run(exitError, onDemo("deploy", "-y")...).wantError("memory")
}

func TestARunEndsAtItsTimeout(t *testing.T) {
	s := newLocalSandbox(t)
	s.write(stepModule, stepFile("a", "one", "timeout: 2s"))
	s.ledger().hold("create-a")
	s.run(exitError, onDemo("deploy", "-y")...).wantError("timeout")
}

func TestADeadAPIServiceIsNotWaitedFor(t *testing.T) {
	// While it exists, no namespace can finish terminating.
	alone(t, func(_ *testing.T, s *sandbox) {
		s.write(configMapApp, stepModule, stepFile("a", "one"))
		s.kubectl("create", "service", "clusterip", "dead", "--tcp=443")
		s.applyToCluster(`
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.@namespace@.example.com}
spec:
  group: @namespace@.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: @namespace@, name: dead}
`)
		s.kubectl("wait", "apiservice/v1."+s.namespace+".example.com", "--for=condition=Available=False", "--timeout="+patience.String())

		// It never answers, so a command that waited for it would not end.
		for _, args := range [][]string{onDemo("deploy", "-y"), onDemo("inspect", "--tree"), onDemo("delete", "-y")} {
			s.run(exitOK, args...).wantNoOutput(".example.com")
		}
		s.ledger().want("create-a", "destroy-a")
	})
}

func TestAJobThatCleansUpAfterItselfIsStillJudged(t *testing.T) {
	t.Parallel()
	for command, code := range map[string]int{"true": exitOK, "false": exitError} {
		t.Run(command, func(t *testing.T) {
			s := newSandbox(t)
			s.write(`
-- app/job.yaml --
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  ttlSecondsAfterFinished: 0
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: "@busybox@", command: ["` + command + `"]}]
`)
			if r := s.run(code, onDemo("deploy", "-y")...); code != exitOK {
				r.wantOutput("migrate", "it failed")
			}
		})
	}
}

func TestAPodIsReadyOnceItRunsUnlessARuleAwaitsItsEnd(t *testing.T) {
	d := inKappsDialect(t)
	pod := document("v1", "Pod", "task", "spec: {restartPolicy: Never, "+podRunning("@ledger@/task; exit 1")+"}")
	release := d.ledger().hold("task")
	d.desire(pod)
	d.deploy()

	d.desire(pod, configOf(`waitRules: [{resourceMatchers: [apiGroupKindMatcher: {apiGroup: "", kind: Pod}], fieldMatchers: [
		{path: [status, phase], values: [Succeeded], success: true},
		{path: [status, phase], values: [Failed], failure: true}]}]`))
	deploy := d.start(onDemo("deploy", "-y")...)
	deploy.waitFor("Pod/task: waiting")
	release()
	deploy.wantExit(exitError).wantError("status.phase is Failed")
}

func TestOneRunnerAtATimeGetsThroughAChain(t *testing.T) {
	s := newSandbox(t)
	s.write(stepModule, chainApp)

	// Without -y both are planned first, so a's idle runner must make way for b's, and back.
	deploy := s.startInTerminal(onDemo("deploy", "--runner-concurrency=1")...)
	deploy.answer(prompt, "y")
	deploy.wantExit(exitOK)
	s.ledger().want("create-a", "create-b")
	s.wantField("configmap/result", ".data.value", "b(a(one))")

	s.run(exitOK, onDemo("delete", "-y", "--runner-concurrency=1")...)
	s.ledger().want("destroy-b", "destroy-a")
}
