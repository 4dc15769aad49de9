package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const forAll = "resourceMatchers: [allMatcher: {}]"

func TestRebaseRules(t *testing.T) {
	inBothDialects(t, func(_ *testing.T, d dialect) {
		config := configOf(`rebaseRules: [
			{path: [data, {regex: ^live-}], type: copy, sources: [existing, new], ` + forAll + `},
			{path: [data, preferred], type: copy, sources: [new, existing], ` + forAll + `},
			{paths: [[data, once]], type: remove, ` + forAll + `},
			{path: [spec, ports, {index: 0}, targetPort], type: copy, sources: [existing], ` + forAll + `},
			{path: [spec, ports, {allIndexes: true}, appProtocol], type: copy, sources: [existing], ` + forAll + `}]`)
		const ports = "spec: {ports: [{name: a, port: 1, targetPort: %d, appProtocol: %s}, {name: b, port: 2, targetPort: %[1]d, appProtocol: %[2]s}]}"
		d.desire(config, document("v1", "Service", "web", fmt.Sprintf(ports, 1, "http")),
			document("v1", "ConfigMap", "mixed", "data: {live-a: one, preferred: one, once: one, plain: one}"))
		d.deploy()
		d.wantField("configmap/mixed", ".data.once", "one") // no rule applies to a create

		d.kubectl("patch", "configmap/mixed", "-p", `{"data":{"live-a":"theirs"}}`)
		d.desire(config, document("v1", "Service", "web", fmt.Sprintf(ports, 2, "grpc")),
			document("v1", "ConfigMap", "mixed", "data: {live-a: two, live-b: two, once: two, plain: two}"))
		d.deploy()
		d.wantField("configmap/mixed", ".data", `{"live-a":"theirs","live-b":"two","plain":"two","preferred":"one"}`)
		d.wantField("service/web", "..targetPort} {..appProtocol", "1 2 http http")
		d.plan(exitOK)
	})
}

func TestEveryMatcherPicksWhatToMask(t *testing.T) {
	inBothDialects(t, func(_ *testing.T, d dialect) {
		const yes, no = "{allMatcher: {}}", "{customResourceMatcher: {}}"
		matchers := map[string]bool{
			yes: true, no: false,
			"{anyMatcher: {matchers: [" + no + ", " + yes + "]}}":                            true,
			"{andMatcher: {matchers: [" + no + ", " + yes + "]}}":                            false,
			"{notMatcher: {matcher: " + no + "}}":                                            true,
			`{apiGroupKindMatcher: {apiGroup: "", kind: ConfigMap}}`:                         true,
			"{apiVersionKindMatcher: {apiVersion: v2, kind: ConfigMap}}":                     false,
			"{kindNamespaceNameMatcher: {kind: ConfigMap, namespace: @namespace@, name: a}}": true,
			"{hasAnnotationMatcher: {keys: [absent]}}":                                       false,
			"{hasNamespaceMatcher: {names: [@namespace@]}}":                                  true,
			"{emptyFieldMatcher: {path: [binaryData]}}":                                      true,
			"{emptyFieldMatcher: {path: [data]}}":                                            false,
		}
		var rules, data, shown []string
		for matcher, matches := range matchers {
			key, text := fmt.Sprint("key", len(rules)), "classified"
			if !matches {
				text = "shown-" + key
				shown = append(shown, text)
			}
			rules = append(rules, "{path: [data, "+key+"], resourceMatchers: ["+matcher+"]}")
			data = append(data, key+": "+text)
		}
		d.desire(configOf("diffMaskRules: ["+strings.Join(rules, ", ")+"]"), document("v1", "ConfigMap", "a", "data: {"+strings.Join(data, ", ")+"}"))
		for _, r := range []result{d.deploy("-c"), d.run(exitOK, onDemo("inspect", "--raw")...)} {
			r.wantOutput(shown...)
			r.wantNoOutput("classified")
		}
	})
}

func TestExclusionRules(t *testing.T) {
	inBothDialects(t, func(_ *testing.T, d dialect) {
		desire := func(data string) {
			d.desire(document("v1", "ConfigMap", "a", "data: {"+data+"}"), configOf(`
				diffAgainstExistingFieldExclusionRules: [{path: [data, ignored], `+forAll+`}],
				diffAgainstLastAppliedFieldExclusionRules: [{path: [data, drifting], `+forAll+`}]`))
		}
		desire("ignored: one, drifting: one")
		d.deploy()
		d.kubectl("patch", "configmap/a", "-p", `{"data":{"ignored":"theirs","drifting":"theirs"}}`)
		d.deploy()
		d.plan(exitOK)
		d.wantField("configmap/a", ".data.drifting", "theirs")

		desire("ignored: two, drifting: theirs")
		d.plan(exitOK)
		desire("ignored: one, drifting: two")
		d.deploy()
		d.wantField("configmap/a", ".data.drifting", "two")
	})
}

func TestLabelRulesFromALabelledConfigMap(t *testing.T) {
	inBothDialects(t, func(_ *testing.T, d dialect) {
		config := configOf(`additionalLabels: {team: red},
			ownershipLabelRules: [{path: [template, metadata, labels], resourceMatchers: [hasAnnotationMatcher: {keys: [owned]}]}],
			labelScopingRules: [{path: [spec, selector, matchLabels], resourceMatchers: [hasAnnotationMatcher: {keys: [scoped]}]}]`)
		d.desire(
			document("v1", "ConfigMap", `rules, labels: {~/config: ""}`, fmt.Sprintf("data: {config.yml: %q}", d.spell(config))),
			document("v1", "PodTemplate", "owned", "template: {spec: {"+podRunning("true")+"}}", `owned: ""`),
			workloadOf("Deployment", "scoped", "replicas: 0", "", `scoped: ""`),
			workloadOf("Deployment", "exempt", "replicas: 0", "", `~/disable-default-ownership-label-rules: ""`),
		)
		d.deploy()
		label, team, _ := strings.Cut(d.get("configmap/rules", `.metadata.labels.tfapp\.dev/app} {.metadata.labels.team`), " ")
		if team != "red" {
			d.t.Errorf("the ConfigMap's team is %q, want red", team)
		}
		const labels = ".spec.selector.matchLabels} {.spec.template.metadata.labels"
		d.wantField("podtemplate/owned", ".template.metadata.labels", fmt.Sprintf(`{"team":"red","tfapp.dev/app":%q}`, label))
		d.wantField("deployment/exempt", labels, `{"app":"exempt"} {"app":"exempt"}`)
		d.wantField("deployment/scoped", labels, fmt.Sprintf(`{"app":"scoped","tfapp.dev/app":%q} {"app":"scoped","team":"red","tfapp.dev/app":%[1]q}`, label))
		d.plan(exitOK)
	})
}

func TestWaitRulesReadACustomResourcesConditions(t *testing.T) {
	d := inKappsDialect(t)
	t.Cleanup(func() {
		d.kubectl("delete", d.expand("crd/gadgets.@namespace@.example.com"), "--ignore-not-found", "--wait=false")
	})
	d.desire(
		configOf(`minimumRequiredVersion: 0.50.0, preflightRules: [name: PermissionValidation],
			waitRules: [{supportsObservedGeneration: true, resourceMatchers: [customResourceMatcher: {}], conditionMatchers: [
				{type: Up, status: "True", success: true}, {type: Up, status: "False", failure: true}]}]`),
		document("@namespace@.example.com/v1", "Gadget", "first", "spec: {}"),
		document("apiextensions.k8s.io/v1", "CustomResourceDefinition", "gadgets.@namespace@.example.com", `spec: {
			group: @namespace@.example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets},
			versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
				schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`),
	)
	report := func(status string) {
		eventually(t, func() error { // discovery may lag behind the CRD
			_, err := d.tryKubectl("", "patch", d.expand("gadgets.@namespace@.example.com/first"), "--subresource=status", "--type=merge", "-p",
				`{"status":{"observedGeneration":1,"conditions":[{"type":"Up","status":"`+status+`","message":"as reported"}]}}`)
			return err
		})
	}
	deploy := d.start(onDemo("deploy", "-y")...)
	deploy.waitFor("generation 1 is not observed yet")
	report("False")
	deploy.wantExit(exitError).wantOutput("Up is False: as reported", "preflightRules")
	report("True")
	d.deploy()
}

func TestAnAggregatedRoleKeepsItsRules(t *testing.T) {
	d := inKappsDialect(t)
	role := "clusterrole/" + d.namespace
	t.Cleanup(func() { d.kubectl("delete", role, role+"-part", "--ignore-not-found") })
	d.desire(
		document("rbac.authorization.k8s.io/v1", "ClusterRole", d.namespace, "rules: [], aggregationRule: {clusterRoleSelectors: [matchLabels: {part: @namespace@}]}"),
		document("rbac.authorization.k8s.io/v1", "ClusterRole", "@namespace@-part, labels: {part: @namespace@}", `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`),
	)
	d.deploy()
	d.kubectl("wait", role, "--for=jsonpath={.rules[0].verbs[0]}=get", "--timeout="+patience.String())
	d.plan(exitOK)
}

func TestBuiltInRulesCanBeTurnedOff(t *testing.T) {
	inBothDialects(t, func(_ *testing.T, d dialect) {
		pullSecret := func(name string, annotations ...string) string {
			return document("v1", "Secret", name, "type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: e30K}",
				append(annotations, `secretgen.carvel.dev/image-pull-secret: ""`)...)
		}
		d.desire(
			workloadOf("Deployment", "bound", "replicas: 0", ""),
			workloadOf("Deployment", "free", "replicas: 0", "", `~/disable-default-change-group-and-rules: ""`,
				`~/disable-default-label-scoping-rules: ""`, `~/disable-original: ""`, `~/disable-associated-resources-wait: ""`),
			document("v1", "LimitRange", "limits", "spec: {limits: []}"),
			pullSecret("filled"), pullSecret("reset", `~/disable-default-secretgen-rebase-rules: ""`),
		)
		d.wantPlanned("free create, limits create, filled create, reset create, bound create")
		d.deploy()
		d.wantField("deployment/bound", ".spec.template.metadata.labels", `{"app":"bound"}`)
		d.kubectl("patch", "secret/filled", "secret/reset", "-p", `{"stringData":{".dockerconfigjson":"{\"auths\":{}}"}}`)
		d.wantPlanned("reset update")
	})
}

func TestTerraformDefaultsMergeUnderEachSpec(t *testing.T) {
	inBothDialects(t, func(_ *testing.T, d dialect) {
		d.write(stepModule)
		d.desire(
			configOf(`terraformDefaults: [
				{spec: {source: ./step, timeout: 9m, vars: {name: weak, input: weak}, env: [{name: A, value: weak}, {name: B, value: weak}]}},
				{spec: {vars: {input: later}}, resourceMatchers: [hasNamespaceMatcher: {names: [@namespace@]}]},
				{spec: {timeout: 1m}, resourceMatchers: [hasAnnotationMatcher: {keys: [absent]}]}]`),
			document("tfapp.dev/v1alpha1", "Terraform", "a", "spec: {vars: {name: own}, env: [{name: B, value: own}]}"),
			configMapOf("result", "${tf:a.value}"),
		)
		d.deploy()
		d.wantConfigMaps("result=own(later)")
		d.wantField("terraforms.tfapp.dev/a", ".spec.timeout} {.spec.env[*].value", "9m weak own")
	})
}
