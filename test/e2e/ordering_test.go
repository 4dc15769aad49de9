package e2e

import (
	"fmt"
	"testing"
	"time"
)

func TestChangeRulesWaitForReadiness(t *testing.T) {
	inBothDialects(t, func(_ *testing.T, d dialect) {
		d.desire(
			configOf(gated+`,
				changeGroupBindings: [{name: "bound/{name}", resourceMatchers: [hasAnnotationMatcher: {keys: [bound]}]}],
				changeRuleBindings: [
					{rules: [upsert after upserting bound/third], resourceMatchers: [kindNamespaceNameMatcher: {kind: ConfigMap, namespace: @namespace@, name: fourth}]},
					{rules: [upsert after upserting bound/third], ignoreIfCyclical: true, resourceMatchers: [hasAnnotationMatcher: {keys: [gated]}]}]`),
			configMapOf("fourth", "4"),
			configMapOf("third", "3", `bound: ""`, `~/change-rule.a: "upsert after upserting {kind}-second"`, "~/change-rule.b: upsert after upserting nobody"),
			configMapOf("second", "2", `gated: ""`, `~/change-group.a: "{kind}-{name}"`, "~/change-group.b: late"),
			configMapOf("first", "1", `gated: ""`, "~/change-rule: upsert before upserting late"),
		)
		d.wantPlanned("first create, second create, third create, fourth create")

		deploy := d.start(onDemo("deploy", "-y")...)
		deploy.waitFor("first: waiting")
		d.wantConfigMaps("first=1")
		d.signalGate("first", "ready")
		deploy.waitFor("second: waiting")
		d.wantConfigMaps("first=1 second=2")
		d.signalGate("second", "ready")
		deploy.wantExit(exitOK)
		d.wantConfigMaps("first=1 fourth=4 second=2 third=3")
	})
}

func TestOnlyARulePutsADeleteBeforeAnUpsert(t *testing.T) {
	inBothDialects(t, func(_ *testing.T, d dialect) {
		d.desire(
			configMapOf("by-its-rule", "old", "~/change-rule: delete before upserting new"),
			configMapOf("by-the-others", "old", "~/change-group: old"),
			configMapOf("bystander", "old"),
		)
		d.deploy()
		d.setFinalizers("configmap/by-the-others", `["example.com/hold"]`)

		d.desire(configMapOf("successor", "new", "~/change-group: new", "~/change-rule: upsert after deleting old"))
		d.wantPlanned("by-its-rule delete, by-the-others delete, successor create, bystander delete")
		deploy := d.start(onDemo("deploy", "-y")...)
		deploy.waitFor("by-its-rule: deleted")
		d.wantConfigMaps("by-the-others=old bystander=old")
		d.setFinalizers("configmap/by-the-others", "[]")
		deploy.wantExit(exitOK)
		d.wantConfigMaps("successor=new")
	})
}

func TestDeleteObeysTheSavedConfig(t *testing.T) {
	inBothDialects(t, func(_ *testing.T, d dialect) {
		d.desire(
			configOf(`changeRuleBindings: [{rules: [delete after deleting clients], resourceMatchers: [hasAnnotationMatcher: {keys: [server]}]}]`),
			configMapOf("a-server", "one", `server: ""`),
			configMapOf("client", "one", "~/change-group: clients"),
		)
		d.deploy()
		d.remove("app")
		d.setFinalizers("configmap/client", `["example.com/hold"]`)

		d.run(exitError, onDemo("delete", "-y", "--wait-timeout=1s")...).wantOutput("example.com/hold")
		d.wantConfigMaps("a-server=one client=one")
		d.setFinalizers("configmap/client", "[]")
		d.run(exitOK, onDemo("delete", "-y")...)
		d.wantEmpty()
	})
}

func TestChangeRulesOrderTerraforms(t *testing.T) {
	inBothDialects(t, func(_ *testing.T, d dialect) {
		step := func(name string, annotations ...string) string {
			return document("tfapp.dev/v1alpha1", "Terraform", name, "spec: {source: ./step, vars: {name: "+name+"}}", annotations...)
		}
		d.write(stepModule)
		d.desire(
			configOf(gated),
			step("a", "~/change-rule.up: upsert after upserting gate", "~/change-rule.down: delete before deleting base"),
			configMapOf("gate", "one", `gated: ""`, "~/change-group: gate", "~/change-rule: upsert after upserting base"),
			step("b", "~/change-group: base"),
		)
		deploy := d.start(onDemo("deploy", "-y")...)
		deploy.waitFor("gate: waiting")
		d.ledger().want("create-b")
		d.signalGate("gate", "ready")
		deploy.wantExit(exitOK)
		d.ledger().want("create-a")

		d.run(exitOK, onDemo("delete", "-y")...)
		d.ledger().want("destroy-a", "destroy-b")
	})
}

func TestAnUnblockingObjectCanStillFailTheDeploy(t *testing.T) {
	d := inKappsDialect(t)
	d.desire(configMapOf("stale", "old"))
	d.deploy()

	d.desire(configOf(gated),
		configMapOf("slow", "one", `gated: ""`, "~/change-group: slow"),
		configMapOf("next", "one", "~/change-rule: upsert after upserting slow"))
	deploy := d.start(onDemo("deploy", "-y")...)
	deploy.waitFor("slow: waiting")
	d.signalGate("slow", "halfway")
	deploy.waitFor("next: created")
	d.signalGate("slow", "broken")
	deploy.wantExit(exitError).wantOutput("data.phase is broken")
	d.wantConfigMaps("next=one slow=one stale=old")

	d.run(exitError, onDemo("deploy", "-y")...).wantOutput("data.phase is broken") // though nothing has changed
	d.signalGate("slow", "ready")
	d.deploy()
	d.wantConfigMaps("next=one slow=one")
}

func TestProgressDoesNotRestartTheWaitTimeout(t *testing.T) {
	d := inKappsDialect(t)
	const links = 20
	chain := []string{configOf(gated)}
	for i := range links {
		chain = append(chain, configMapOf(fmt.Sprint("link-", i), "one", `gated: ""`,
			fmt.Sprint("~/change-group: link-", i+1), fmt.Sprint("~/change-rule: upsert after upserting link-", i)))
	}
	d.desire(chain...)

	deploy := d.start(onDemo("deploy", "-y", "--wait-timeout=2s")...)
	// Each link takes far less than the timeout, and all together far more.
	for i, pace := 0, time.Tick(300*time.Millisecond); i < links && !deploy.hasExited(); <-pace {
		if _, err := d.tryKubectl("", "patch", fmt.Sprint("configmap/link-", i), "-p", `{"data":{"phase":"ready"}}`); err == nil {
			i++
		}
	}
	deploy.wantExit(exitError).wantOutput("--wait-timeout")
}

func TestAPartialDeployForgetsNoKind(t *testing.T) {
	d := inKappsDialect(t)
	d.desire(configMapOf("kept", "one"), document("v1", "ServiceAccount", "dropped", ""))
	d.deploy()
	d.desire(configMapOf("kept", "two"))
	d.deploy("--patch")
	d.desire(configMapOf("kept", "three"))
	d.deploy("--filter-kind", "ConfigMap")
	d.wantPlanned("dropped delete")
}

func TestAKindThatMayNotBeListedIsNotPassedOver(t *testing.T) {
	d := inKappsDialect(t)
	account := document("v1", "ServiceAccount", "hidden", "")
	d.desire(account)
	d.deploy()
	d.createAsKapp("legacy", configMapOf("plain", "one"), document("v1", "ServiceAccount", "unseen", ""))

	d.kubectl("create", "role", "partial", "--verb=*", "--resource=configmaps,secrets,leases,jobs,pods")
	d.kubectl("create", "serviceaccount", "partial")
	d.kubectl("create", "rolebinding", "partial", "--role=partial", "--serviceaccount", d.namespace+":partial")
	user := dialect{d.withToken(d.kubectl("create", "token", "partial")), d.prefix}
	user.awaitRight("list", "configmaps")

	user.run(exitError, onDemo("delete", "-y")...).wantOutput("serviceaccounts")
	d.run(exitOK, "list").wantOutput("demo")
	user.desire(configMapOf("plain", "one"))
	user.run(exitError, "deploy", "-a", "legacy", "-f", "app", "-y", "--adopt").wantOutput("serviceaccounts")
	d.wantPresent("configmap/legacy")
}
