package e2e

import (
	"crypto/md5"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

const kappAppLabel = "kapp.k14s.io/app"

// createAsKapp leaves an app as kapp does: its marked objects, its record and one item of history.
// The label's value is the namespace, since an adoption looks for it all over the cluster.
func (d dialect) createAsKapp(name string, manifests ...string) {
	d.t.Helper()
	var objects []any
	var kinds []schema.GroupKind
	for _, manifest := range manifests {
		object := &unstructured.Unstructured{}
		must(d.t, yaml.Unmarshal([]byte(d.expand(d.spell(manifest))), object))
		d.markAsKapps(object)
		objects, kinds = append(objects, object), append(kinds, object.GroupVersionKind().GroupKind())
	}
	app, _, _ := strings.Cut(name, ".")
	spec := d.asJSON(map[string]any{
		"labelKey": kappAppLabel, "labelValue": d.namespace, "usedGKs": kinds,
		"lastChange": map[string]any{"successful": true, "namespaces": []string{d.namespace}},
	})
	input := d.asJSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}) + "\n" +
		document("v1", "ConfigMap", name+`, labels: {kapp.k14s.io/is-app: ""}`, fmt.Sprintf("data: {spec: %q}", spec)) +
		document("v1", "ConfigMap", app+`-change-x7k2p, labels: {kapp.k14s.io/is-app-change: "", kapp.k14s.io/app-change-app-label: "`+d.namespace+`"}`, "")
	_, err := d.tryKubectl("---\n"+input, "create", "--field-manager=kapp", "-f", "-")
	must(d.t, err)
}

func (d dialect) markAsKapps(object *unstructured.Unstructured) {
	key := strings.Join([]string{d.namespace, object.GroupVersionKind().Group, object.GetKind(), object.GetName()}, "/")
	family, _, _ := strings.Cut(key, "-ver-")
	set := func(tree map[string]any, text string, path ...string) {
		must(d.t, unstructured.SetNestedField(tree, text, path...))
	}
	label := func(tree any) {
		set(tree.(map[string]any), d.namespace, "metadata", "labels", kappAppLabel)
		set(tree.(map[string]any), fmt.Sprintf("v1.%x", md5.Sum([]byte(family))), "metadata", "labels", "kapp.k14s.io/association")
	}
	label(object.Object)
	spec, _ := object.Object["spec"].(map[string]any)
	for _, template := range []any{spec["template"], object.Object["template"]} {
		if template != nil {
			label(template)
		}
	}
	claims, _ := spec["volumeClaimTemplates"].([]any)
	for _, claim := range claims {
		label(claim)
	}
	if object.GetKind() == "Service" {
		set(spec, d.namespace, "selector", kappAppLabel)
	} else if spec["selector"] != nil {
		set(spec, d.namespace, "selector", "matchLabels", kappAppLabel)
	}
	set(object.Object, "v1;"+key+";"+object.GetAPIVersion(), "metadata", "annotations", "kapp.k14s.io/identity")
	set(object.Object, d.asJSON(object), "metadata", "annotations", "kapp.k14s.io/original")
	set(object.Object, "58e0494c51d30eb3494f7c9198986bb9", "metadata", "annotations", "kapp.k14s.io/original-diff-md5")
}

func (s *sandbox) asJSON(tree any) string {
	data, err := json.Marshal(tree)
	must(s.t, err)
	return string(data)
}

// specsOf is the identity and the spec of every object of some kinds.
func (s *sandbox) specsOf(kinds string) string {
	s.t.Helper()
	return s.kubectl("get", kinds, "-o", `jsonpath={range .items[*]}{.metadata.name} {.metadata.uid} {.spec}{"\n"}{end}`)
}

var webService = document("v1", "Service", "web", "spec: {type: NodePort, selector: {app: web}, ports: [port: 80]}")

func TestAdoptionFromKappRestartsNothing(t *testing.T) {
	d := inKappsDialect(t)
	const job = "template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}"
	app := []string{
		webService, workloadOf("Deployment", "web", "replicas: 1", ""),
		workloadOf("StatefulSet", "db", `replicas: 0, volumeClaimTemplates: [
			{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]`, ""),
		workloadOf("DaemonSet", "agent", "minReadySeconds: 0", "nodeSelector: {nowhere: at-all}"),
		document("batch/v1", "Job", "once", "spec: {suspend: true, "+job+"}", "~/update-strategy: always-replace"),
		document("v1", "Pod", "skipped", "spec: {schedulingGates: [name: never], "+podRunning("true")+"}", "~/update-strategy: skip", `~/disable-wait: ""`),
	}
	d.awaitDefaultAccount()
	d.createAsKapp("demo", app...)
	d.kubectl("rollout", "status", "deployment/web", "--timeout="+patience.String())
	const kinds = "services,deployments,replicasets,statefulsets,daemonsets,jobs,pods"
	before := d.specsOf(kinds)

	d.desire(app...)
	for _, command := range []string{"deploy", "delete"} {
		d.run(exitError, onDemo(command, "-y")...).wantOutput("managed by kapp", "--adopt")
	}
	d.run(exitError, "deploy", "-a", "another", "-f", "app", "-y").wantOutput("belongs to kapp", "--adopt")

	d.deploy("--adopt", "-c").wantNoOutput("spec.")
	if after := d.specsOf(kinds); after != before {
		t.Errorf("before the adoption:\n%s\nafter it:\n%s", before, after)
	}
	d.wantField("pod/skipped", `.metadata.labels.kapp\.k14s\.io/app`, d.namespace)
	d.wantAbsent("configmap/demo", "configmap/demo-change-x7k2p")
	d.plan(exitOK)

	d.desire(slices.Concat(app, []string{strings.Replace(workloadOf("Deployment", "web", "replicas: 0", ""), "name: web", "name: canary", 1)})...)
	d.edit("app/app.yaml", "replicas: 0, volumeClaimTemplates", "replicas: 0, minReadySeconds: 1, volumeClaimTemplates")
	d.deploy()
	d.wantField("deployment/canary", ".spec.template.metadata.labels", d.get("service/web", ".spec.selector"))
	d.plan(exitOK)

	d.run(exitOK, onDemo("delete", "-y")...)
	d.wantNothingLeft()
}

func TestAdoptionFromKappDropsWhatTheFilesLack(t *testing.T) {
	d := inKappsDialect(t)
	d.createAsKapp("demo.apps.k14s.io", webService,
		workloadOf("Deployment", "web", "replicas: 0", "hostname: dropped"),
		document("v1", "Secret", "login", "stringData: {user: admin, password: hunter2}"),
		configMapOf("masked", "hunter2"), configMapOf("stale", "one"))
	d.kubectl("annotate", "deployment/web", "by=hand")

	d.desire(
		document("v1", "Service", "web", "spec: {ports: [port: 80]}"),
		workloadOf("Deployment", "web", "replicas: 0", ""),
		document("v1", "Secret", "login", "stringData: {user: admin}"),
		configMapOf("masked", "hunter2"), configOf("diffMaskRules: [{path: [data], "+forAll+"}]"))
	planned := d.plan(exitChanges, "--adopt", "-c", "--out", "reviewed.plan")
	planned.wantOutput("- spec.template.spec.hostname ", `= "dropped" -> null`, "data.password", "stale")
	for _, r := range []result{planned, d.run(exitOK, onDemo("deploy", "--adopt", "-c", "--plan", "reviewed.plan")...)} {
		r.wantNoOutput("hunter2")
		r.wantNoOutput("aHVudGVy")
	}
	d.wantField("deployment/web", ".spec.template.spec.hostname}{.metadata.annotations.by", "hand")
	d.wantField("service/web", ".spec.type}{.spec.selector", "ClusterIP") // kapp's label alone would select every pod
	d.wantField("secret/login", ".data", `{"user":"YWRtaW4="}`)
	if metadata := d.get("secret/login", ".metadata"); strings.Contains(metadata, "k14s") {
		t.Errorf("the Secret keeps marks of kapp: %s", metadata)
	}
	d.wantAbsent("configmap/stale", "configmap/demo.apps.k14s.io")
	d.plan(exitOK)
}

func TestAdoptedVersionsArePrunedInTurn(t *testing.T) {
	d := inKappsDialect(t)
	const keepTwo, yearly = `~/num-versions: "2"`, "~/renew-duration: 8760h"
	d.createAsKapp("demo",
		strings.NewReplacer("{name: settings}", "{name: settings-ver-10}", "secretName: settings", "secretName: settings-ver-2").Replace(mounting),
		configMapOf("settings-ver-9", "nine", versioned, keepTwo), configMapOf("settings-ver-10", "ten", versioned, keepTwo),
		document("v1", "Secret", "settings-ver-1", "stringData: {password: hunter1}", versioned),
		document("v1", "Secret", "settings-ver-2", "stringData: {password: hunter2}", versioned, yearly))

	d.desire(mounting, configMapOf("settings", "ten", versioned, keepTwo), document("v1", "Secret", "settings", "stringData: {password: hunter2}", versioned, yearly))
	d.deploy("--adopt", "-c").wantNoOutput("hunter")
	d.wantConfigMaps("settings-ver-10=ten settings-ver-9=nine")
	d.wantMounted("settings-ver-10 settings-ver-2")
	if annotations := d.get("secrets", ".items[*].metadata.annotations"); strings.Contains(annotations, "hunter") {
		t.Errorf("an annotation still holds a password: %s", annotations)
	}

	d.edit("app/app.yaml", "ten", "eleven")
	d.deploy()
	d.edit("app/app.yaml", "eleven", "twelve")
	d.wantPlanned("settings-ver-12 create, web update, settings-ver-9 delete")
	d.run(exitOK, onDemo("delete", "-y")...)
	d.wantEmpty()
}

func TestLabelRulesKeepToKappsLabelAfterAnAdoption(t *testing.T) {
	d := inKappsDialect(t)
	budget := func(name string) string {
		return document("policy/v1", "PodDisruptionBudget", name, "spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}")
	}
	app := []string{
		workloadOf("Deployment", "web", "replicas: 0", ""), budget("old"),
		document("v1", "PodTemplate", "spare", "template: {spec: {"+podRunning("true")+"}}"),
	}
	d.createAsKapp("demo", app...)
	const fields = `.items[*].spec.selector} {.items[*].spec.template} {.items[*].template`
	before := d.get("deployments,pdb,podtemplates", fields)

	app = append(app, configOf(`
		ownershipLabelRules: [{path: [template, metadata, labels], resourceMatchers: [apiVersionKindMatcher: {apiVersion: v1, kind: PodTemplate}]}],
		labelScopingRules: [{path: [spec, selector, matchLabels], resourceMatchers: [apiGroupKindMatcher: {apiGroup: policy, kind: PodDisruptionBudget}]}]`))
	d.desire(app...)
	d.deploy("--adopt")
	d.wantField("deployments,pdb,podtemplates", fields, before)

	d.desire(append(app, budget("new"))...)
	d.wantPlanned("new create")
	d.deploy()
	d.wantField("pdb/new", ".spec.selector", d.get("deployment/web", ".spec.selector"))
}

func TestAPartialAdoptionLeavesTheRestToKapp(t *testing.T) {
	d := inKappsDialect(t)
	d.createAsKapp("demo", configMapOf("first", "one"), configMapOf("second", "one"))
	d.desire(configMapOf("first", "two"))
	d.deploy("--adopt", "--patch")
	d.wantConfigMaps("first=two second=one")
	d.run(exitError, onDemo("deploy", "-y")...).wantOutput("--adopt")
	d.deploy("--adopt")
	d.wantConfigMaps("first=two")
	d.plan(exitOK)
}

func TestObjectsOfKubectlAndHelmAreTakenOver(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"client-side":      "apply",
		"server-side":      "apply --server-side",
		"helm":             "create --field-manager=helm",
		"helm-server-side": "apply --server-side --field-manager=helm",
	} {
		t.Run(name, func(t *testing.T) {
			d := inKappsDialect(t)
			kept := workloadOf("Deployment", "kept", "replicas: 0", "") + webService
			_, err := d.tryKubectl(d.expand(kept+
				workloadOf("Deployment", "web", "replicas: 0, strategy: {type: RollingUpdate}", "hostname: dropped", "meta.helm.sh/release-name: old")+
				document("v1", "Secret", "login", "stringData: {user: admin, password: hunter2}")), append(strings.Fields(command), "-f", "-")...)
			must(t, err)
			before := d.specsOf("services")

			d.desire(kept, workloadOf("Deployment", "web", "replicas: 0", ""), document("v1", "Secret", "login", "stringData: {user: admin}"))
			deployed := d.deploy("-c")
			deployed.wantOutput("- spec.template.spec.hostname ", `= "dropped" -> null`, "data.password")
			deployed.wantNoOutput("hunter2")
			d.wantField("deployment/web", `.spec.template.spec.hostname}{.metadata.annotations.meta\.helm\.sh/release-name`, "")
			d.wantField("secret/login", `.data}{.metadata.annotations.kubectl\.kubernetes\.io/last-applied-configuration`, `{"user":"YWRtaW4="}`)
			if after := d.specsOf("services"); after != before {
				t.Errorf("the Service was %s, and is %s", before, after)
			}
			d.wantField("replicasets", `.items[?(@.metadata.labels.app=="kept")].metadata.annotations.deployment\.kubernetes\.io/revision`, "1")
			d.plan(exitOK)
		})
	}
}
