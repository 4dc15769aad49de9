package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"tfapp.dev/tfapp/pkg/value"
	"tfapp.dev/tfapp/test/cluster"
)

// inertTerraform has one resource and the output "name".
const inertTerraform = `
apiVersion: tfapp.dev/v1alpha1
kind: Terraform
metadata: {name: infra}
spec:
  files:
    main.tf: |
      resource "terraform_data" "this" { input = "inert" }
      output "name" { value = terraform_data.this.output }
`

// talkingApp is a Deployment whose pod says "prepared", and then "first" and "second".
const talkingApp = `
-- app/talker.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: talker}
spec:
  selector: {matchLabels: {app: talker}}
  template:
    metadata: {labels: {app: talker}}
    spec:
      terminationGracePeriodSeconds: 0
      initContainers:
        - {name: setup, image: "@busybox@", command: [echo, prepared]}
      containers:
        - {name: main, image: "@busybox@", command: [sh, -c, "echo first; echo second; exec sleep 3600"]}
`

// wantJSON checks a field of the document of -o json. Its path is dotted, as in "apps.0.name".
func (r result) wantJSON(path, want string) {
	r.t.Helper()
	field, _ := value.Value{Data: decodeStdout[any](r)}.At(strings.Split(path, ".")...)
	if got := value.Text(field.Data); got != want {
		r.t.Errorf("%s is %s, want %s\n%s", path, got, want, r)
	}
}

func TestEveryResultIsJSONAndMarkdown(t *testing.T) {
	s := newSandbox(t)
	s.setenv("TFAPP_RUNNER", "local")
	s.write("-- app/infra.yaml --" + inertTerraform)

	s.line(exitNeedsApproval, "deploy -a demo -f app -o json").wantJSON("plan.hasChanges", "true")
	for _, step := range []struct{ command, flags, path, want string }{
		{"plan", "-a demo -f app", "plan.totals.terraform.add", "1"},
		{"deploy", "-a demo -f app -y", "outcomes.0.status", "applied"},
		{"inspect", "-a demo", "objects.0.terraform.resources.0", "terraform_data.this"},
		{"inspect", "-a demo --raw", "objects.0.object.metadata.name", "infra"},
		{"inspect", "-a demo --status", "objects.0.status.observedGeneration", "1"},
		{"list", "", "apps.0.terraforms", "1"},
		{"history", "-a demo", "history.0.status", "succeeded"},
		{"history", "-a demo --before 2001-01-01", "history", "[]"},
		{"output", "-a demo infra", "outputs.name.value", "inert"},
		{"state history", "-a demo infra", "states.0.resources", "1"},
		{"label", "-a demo", "app", "demo"},
		{"version", "", "exitCode", "0"},
		{"delete", "-a demo -y", "plan.totals.terraform.destroy", "1"},
	} {
		r := s.line(exitOK, step.command+" -o json "+step.flags)
		r.wantJSON("command", step.command)
		r.wantJSON(step.path, step.want)
		if comment := s.line(exitOK, step.command+" -o markdown "+step.flags).stdout; !strings.HasPrefix(comment, "### tfapp "+step.command) ||
			strings.Count(comment, "\n") < 3 {
			t.Errorf("%s %s gives the comment:\n%s", step.command, step.flags, comment)
		}
	}
	s.line(exitError, "inspect -a demo -o json").wantJSON("exitCode", "1")
}

func TestPrintedManifestsCanBeUsed(t *testing.T) {
	s := newSandbox(t)
	_, err := s.tryKubectl(s.line(exitOK, "install").stdout, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "-f", "-")
	must(t, err)

	s.write(configMapApp, "-- app/config.yaml --\n"+s.line(exitOK, "deploy-config").stdout)
	s.plan(exitChanges)
	s.line(exitOK, "version").wantOutput("tfapp ")
}

func TestInspectAndLogsReachThePods(t *testing.T) {
	s := newSandbox(t)
	s.write(talkingApp)
	s.deploy("--logs-all").wantOutput("prepared")

	s.line(exitOK, "inspect -a demo --json").wantRows("kind owner reconcile_state", "Deployment kapp ok", "ReplicaSet cluster ok", "Pod cluster ok")
	s.line(exitOK, "i -a demo -t").wantOutput("Deployment/talker", "└─ Pod/talker-")
	s.line(exitOK, "inspect -a demo --status --filter-kind Pod").wantOutput("phase: Running")

	follower := s.start("logs", "-a", "demo", "-f", "-c", "ma%")
	follower.waitFor("/main | second")
	latecomer := s.start("logs", "-a", "demo", "-f", "--lines", "0")
	for flags, want := range map[string]string{"": "prepared\nfirst\nsecond\n", "--lines 1 -m talk%": "prepared\nsecond\n", "-m other": ""} {
		if r := s.line(exitOK, "logs -a demo --container-tag=false "+flags); r.stdout != want {
			t.Errorf("want %q\n%s", want, r)
		}
	}

	s.edit("app/talker.yaml", "echo first", "echo from a new pod")
	s.deploy()
	follower.waitFor("/main | from a new pod")
	follower.signal(syscall.SIGINT)
	follower.wait().wantNoOutput("prepared")

	// It shows nothing of what was there, so only a new line tells that it is following.
	eventually(t, func() error {
		if _, err := s.tryKubectl("", "exec", "deployment/talker", "-c", "main", "--", "sh", "-c", "echo later >/proc/1/fd/1"); err != nil {
			return err
		}
		if !strings.Contains(latecomer.stdout.String(), "later") {
			return errors.New("--lines 0 has shown no new line")
		}
		return nil
	})
	latecomer.result().wantNoOutput("first")
}

func TestLogsFollowTheNextRunner(t *testing.T) {
	s := newSandbox(t)
	s.write("-- app/infra.yaml --" + inertTerraform + "  hooks: {afterPlan: echo round one}\n")
	s.deploy("--runner", "local")
	follower := s.start("logs", "-a", "demo", "-f")
	follower.waitFor("round one") // as saved

	// The hook holds the runner until the test has seen what it said.
	s.edit("app/infra.yaml", "echo round one", `"echo round two; @ledger@/said"`)
	release := s.ledger().hold("said")
	plan := s.start("plan", "-a", "demo", "-f", "app")
	follower.waitFor("infra | afterPlan: round two")
	release()
	plan.wantExit(exitOK)
}

func TestRawObjectsAreMasked(t *testing.T) {
	const hidden = "not-for-the-screen"
	s := newSandbox(t)
	objects := fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: login, labels: {team: @namespace@}}
stringData: {password: %s}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {token: %[1]s, colour: blue}
`, hidden)
	s.write("-- app/objects.yaml --"+objects, `
-- app/config.yaml --
apiVersion: tfapp.dev/v1alpha1
kind: Config
diffMaskRules:
  - path: [data, token]
    resourceMatchers: [apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}]
`)
	s.deploy()
	s.apply(objects) // kubectl copies each into an annotation

	for flags, shown := range map[string]string{
		"-a demo": "colour: blue", "-a demo --json": "colour: blue", "-a demo -o json --managed-fields": "managedFields",
		"-a label:team=@namespace@": "name: login",
	} {
		r := s.line(exitOK, "inspect --raw "+flags)
		r.wantOutput(shown, "password", "last-applied-configuration")
		r.wantNoOutput(hidden)
		r.wantNoOutput(base64.StdEncoding.EncodeToString([]byte(hidden)))
	}
}

func TestAppsAreListedLabelledAndRenamed(t *testing.T) {
	s := newSandbox(t)
	s.write(configMapApp)
	s.deploy("--labels", "team="+s.namespace)
	uid := s.get("configmap/plain", ".metadata.uid")

	s.line(exitOK, "list -A --filter-labels team=@namespace@ --json").wantRows("namespace name last_change_successful", s.namespace+" demo true")
	s.line(exitOK, "list --filter-age 1h+ --json").wantRows("name")
	s.line(exitOK, "app-change list -a demo --json").wantRows("name successful", "demo-change-1 true")

	s.line(exitNeedsApproval, "rename -a demo --new-name second")
	s.line(exitOK, "rename -a demo --new-name second -y")
	s.line(exitError, "label -a demo")

	s.line(kappNoChanges, "deploy -a third --prev-app second -f app --diff-run --diff-exit-status")
	s.line(exitOK, "list --json").wantRows("name", "second")
	for range 2 { // the flag may stay in a script
		s.line(exitOK, "deploy -a third --prev-app second -f app -y")
	}
	s.line(exitOK, "list --json").wantRows("name", "third")
	if got := s.kubectl("get", "configmaps", "-l", s.line(exitOK, "label -a third").stdout, "-o", "jsonpath={.items[*].metadata.uid}"); got != uid {
		t.Errorf("the label selects %q, want the object of the first deploy, %s", got, uid)
	}

	s.line(exitOK, "delete -a fourth --prev-app third -y")
	s.wantEmpty()
}

func TestAFailedRenameShowsAndIsFinishedByAnother(t *testing.T) {
	s := newSandbox(t)
	s.write(configMapApp)
	s.deploy()
	refusing := cluster.Proxy(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/plain") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		server.ServeHTTP(w, r)
	})
	s.run(exitError, "rename", "-a", "demo", "--new-name", "second", "-y", "-n", s.namespace, "--kubeconfig-yaml", refusing)
	s.line(exitOK, "list --json").wantRows("name last_change_successful", "demo false", "second false")
	s.line(exitOK, "rename -a demo --new-name second -y")
	s.line(exitOK, "list --json").wantRows("name last_change_successful", "second true")
}

func TestALabelStandsForAnApp(t *testing.T) {
	s := newSandbox(t)
	s.write(twoConfigMaps)
	s.deploy()
	s.kubectl("create", "configmap", "foreign") // only what was deployed is deleted
	s.kubectl("label", "configmap/other", "configmap/foreign", "team="+s.namespace)

	s.line(exitOK, "inspect -a label:team=@namespace@ --json").wantRows("name", "foreign", "other")
	s.line(exitOK, "delete -a label:team=@namespace@ -y --json").wantRows("name op", "other delete")
	s.wantAbsent("configmap/other")
	s.wantField("configmap/plain", ".data.value", "one")
}

func TestAGroupLosesNoInfrastructureByOmission(t *testing.T) {
	s := newSandbox(t)
	s.setenv("TFAPP_RUNNER", "local")
	s.write("-- apps/a/infra.yaml --"+inertTerraform, strings.ReplaceAll(configMapApp, "-- app/", "-- apps/b/"), "-- none/README --\n", twoConfigMaps)
	s.line(exitOK, "deploy -a g-outsider -f app/other.yaml -y")

	const deploy = "app-group deploy -g g -y -d "
	s.line(exitOK, deploy+"apps -o json").wantJSON("members.1.app", "g-b")
	s.line(exitError, deploy+"none").wantOutput("no subdirectory")

	s.remove("apps/a")
	s.line(exitOK, deploy+"apps --patch")
	s.line(exitNeedsApproval, deploy+"apps").wantOutput("--allow-destroy infra")
	s.line(exitOK, "list --json").wantRows("name", "g-a", "g-b", "g-outsider")
	s.line(kappChanges, deploy+"apps --allow-destroy infra --apply-exit-status")
	s.line(exitOK, "list --json").wantRows("name", "g-b", "g-outsider")

	s.line(exitOK, "app-group delete -g g -y")
	s.line(exitOK, "list --json").wantRows("name", "g-outsider")
}
