package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// kapp's exit codes, under --diff-exit-status and --apply-exit-status.
const (
	kappNoChanges = 2
	kappChanges   = 3
)

// twoConfigMaps adds the ConfigMap "other" to configMapApp.
const twoConfigMaps = configMapApp + `
-- app/other.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: other, labels: {tier: back}}
data: {value: one}
`

// line runs a command line that needs no quoting, after expand.
func (s *sandbox) line(code int, line string) result {
	s.t.Helper()
	return s.run(code, strings.Fields(s.expand(line))...)
}

// decodeStdout fails unless stdout is one JSON document.
func decodeStdout[T any](r result) (document T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &document); err != nil {
		r.t.Fatalf("%v\n%s", err, r)
	}
	return document
}

// kappOutput is what --json prints.
type kappOutput struct {
	Tables        []struct{ Rows []map[string]string }
	Blocks, Lines []string
}

// wantRows compares some columns of the tables of --json, each row's cells joined by spaces.
func (r result) wantRows(columns string, want ...string) {
	r.t.Helper()
	var got []string
	for _, table := range decodeStdout[kappOutput](r).Tables {
		for _, row := range table.Rows {
			var cells []string
			for column := range strings.FieldsSeq(columns) {
				cells = append(cells, row[column])
			}
			got = append(got, strings.Join(cells, " "))
		}
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the columns %s hold %q, want %q\n%s", columns, got, want, r)
	}
}

func TestKappsExitCodesAndJSON(t *testing.T) {
	s := newSandbox(t)
	s.write(configMapApp)

	s.line(kappChanges, "deploy -a demo -f app --diff-run --diff-exit-status -y --json").wantRows("name kind age reconcile_state op wait_to", "plain ConfigMap   create reconcile")
	s.wantEmpty()
	s.line(exitNeedsApproval, "deploy -a demo -f app --json").wantRows("name", "plain")
	s.line(kappChanges, "deploy -a demo -f app -y --apply-exit-status --tty --wait-check-interval 1s")
	s.line(kappNoChanges, "deploy -a demo -f app -y --apply-exit-status --json").wantRows("name")
	s.line(kappNoChanges, "deploy -a demo -f app --diff-run --diff-exit-status")

	failed := s.line(exitError, "deploy -a demo -f absent --json")
	if lines := decodeStdout[kappOutput](failed).Lines; !strings.Contains(strings.Join(lines, "\n"), "absent") || failed.stderr != "" {
		t.Errorf("want the error among the Lines, and nowhere else\n%s", failed)
	}

	s.edit("app/plain.yaml", "one", "two")
	for line, want := range map[string]string{"deploy -a demo -f app": "plain update reconcile ok", "delete -a demo": "plain delete delete ok"} {
		r := s.line(kappChanges, line+" -y --diff-run --diff-exit-status --json")
		r.wantRows("name op wait_to reconcile_state", want)
		if decodeStdout[kappOutput](r).Tables[0].Rows[0]["age"] == "" {
			t.Errorf("want the object's age\n%s", r)
		}
	}
	s.wantField("configmap/plain", ".data.value", "one")
	s.line(kappChanges, "delete -a demo -y --apply-exit-status")
	s.line(exitOK, "delete -a demo -y --apply-exit-status")
	s.wantEmpty()
}

func TestFiltersAndPatchNarrowACommand(t *testing.T) {
	s := newSandbox(t)
	s.write(twoConfigMaps)
	s.line(exitOK, "deploy -a demo -y -f app/plain.yaml,app/other.yaml")

	s.edit("app/plain.yaml", "one", "two")
	s.edit("app/other.yaml", "one", "two")
	s.line(exitOK, "deploy -a demo -y -f app --filter-name pl% --json").wantRows("name op", "plain update")
	s.line(exitOK, "deploy -a demo -y -f app/other.yaml -p --json").wantRows("name op", "other update")
	s.line(exitOK, "inspect -a demo --filter-age 1h+ --json").wantRows("name")

	s.line(exitOK, "delete -a demo -y --filter-labels tier=back --json").wantRows("name op", "other delete")
	s.line(exitOK, "inspect -a demo --filter-age 1h- --json").wantRows("name", "plain")

	s.write("-- empty.yaml --\n")
	s.line(exitError, "deploy -a demo -y -f empty.yaml")
	s.line(exitOK, "deploy -a demo -y -f empty.yaml --dangerous-allow-empty-list-of-resources")
	s.wantAbsent("configmap/plain", "configmap/other")

	// An app with no objects has nothing to approve, and must still outlive a --diff-run.
	s.line(exitOK, "delete -a demo --diff-run")
	s.line(exitOK, "list --json").wantRows("name", "demo")
}

func TestPlacementFlags(t *testing.T) {
	s := newSandbox(t)
	s.write(configMapApp, `
-- moved.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: moved, namespace: written}
`)
	const plan = "deploy -a demo -f moved.yaml --diff-run --json "
	s.line(exitOK, plan+"--into-ns @namespace@ --allow-check").wantRows("namespace", s.namespace)
	s.line(exitOK, plan+"--map-ns written=@namespace@").wantRows("namespace", s.namespace)
	s.line(exitError, plan+"--map-ns unused=@namespace@").wantOutput("written")
	s.line(exitError, plan+"--allow-check --allow-ns another").wantOutput("written")

	records := s.namespace + "-apps"
	s.kubectl("create", "namespace", records)
	t.Cleanup(func() { s.kubectl("delete", "namespace", records, "--wait=false") })
	s.line(exitOK, "deploy -a demo -f app -y --app-namespace "+records)
	if objects := s.objects(); !slices.Equal(objects, []string{"configmap/plain"}) {
		t.Errorf("want the object without the record, got %v", objects)
	}

	kubeconfig, err := os.ReadFile(filepath.Join(s.home, "kubeconfig"))
	must(t, err)
	s.setenv("KAPP_KUBECONFIG_YAML", string(kubeconfig))
	s.setenv("KAPP_NAMESPACE", records)
	s.line(exitOK, "ls --json --kubeconfig /dev/null").wantRows("name namespaces", "demo "+s.namespace)
}

func TestFlagsSteerStrategyOwnershipAndFailure(t *testing.T) {
	s := newSandbox(t)
	s.write("-- app/frozen.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {value: one}}\n")
	s.deploy("--apply-concurrency=1")
	s.edit("app/frozen.yaml", "one", "two")
	s.run(exitError, onDemo("deploy", "-y")...).wantError("immutable")
	s.deploy("--apply-default-update-strategy=fallback-on-replace").wantOutput("replace")
	s.wantField("configmap/frozen", ".data.value", "two")

	s.run(exitError, "deploy", "-a", "other", "-f", "app", "-y").wantError("another app")
	s.run(exitOK, "deploy", "-a", "other", "-f", "app", "-y", "--dangerous-override-ownership-of-existing-resources", "--dangerous-disable-gk-scoping")
	s.run(exitOK, onDemo("delete", "-y")...)
	s.wantPresent("configmap/frozen")

	s.write(`
-- waits.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: never, annotations: {kapp.k14s.io/exists: ""}}}
---
apiVersion: v1
kind: Pod
metadata: {name: fails}
spec:
  restartPolicy: Never
  # A main container makes its pod ready for as long as it runs, however briefly.
  initContainers: [{name: first, image: "@busybox@", command: ["false"]}]
  containers: [{name: main, image: "@busybox@"}]
`)
	waits := []string{"deploy", "-a", "waits", "-f", "waits.yaml", "-y"}
	// The pod's failure ends the other wait, which would otherwise outlast this test.
	s.run(exitError, waits...).wantError("Pod/fails: it failed")
	both := s.run(exitError, append(waits, "--exit-early-on-wait-error=false", "--wait-resource-timeout=1s")...)
	both.wantError("Pod/fails: it failed")
	both.wantError("ConfigMap/never: still waiting after 1s")
}
