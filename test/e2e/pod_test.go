package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestThePodFollowsTheSpecAndTheDefaults(t *testing.T) {
	matrix(t, bothEnginesInJobs, func(_ *testing.T, s *sandbox) {
		s.kubectl("label", "namespace", s.namespace, "pod-security.kubernetes.io/enforce=restricted")
		s.write(soleTerraform(`
  source: ./module
  serviceAccountName: cloud
  env:
    - {name: TIER, value: own}
    - {name: ACCOUNT, valueFrom: {fieldRef: {fieldPath: spec.serviceAccountName}}}
  podTemplate:
    metadata: {labels: {team: blue}}
    spec:
      volumes: [{name: settings, configMap: {name: settings}}]
      containers: [{name: runner, volumeMounts: [{name: settings, mountPath: /settings}]}]`), `
-- app/others.yaml --
apiVersion: tfapp.dev/v1alpha1
kind: Config
terraformDefaults:
  - spec:
      env: [{name: REGION, value: north}, {name: TIER, value: default}]
      podTemplate:
        spec:
          tolerations: [{key: infrastructure, operator: Exists}]
  - resourceMatchers: [{kindNamespaceNameMatcher: {kind: Terraform, namespace: @namespace@, name: another}}]
    spec: {env: [{name: REGION, value: south}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: cloud}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: green}
-- app/module/main.tf --
resource "terraform_data" "this" {
  provisioner "local-exec" { command = "@ledger@/$ACCOUNT-$REGION-$TIER-$(cat /settings/colour)" }
}
`)
		const seen = "cloud-north-own-green"
		finish := s.ledger().hold(seen)
		deploy := s.start("deploy", "-a", "demo", "-f", "app", "-y")
		s.ledger().waitFor(deploy, seen)
		pod := strings.TrimSpace(s.kubectl("get", "pods", "-l", "team=blue", "-o", "name"))
		s.wantField(pod, ".spec.tolerations[0].key", "infrastructure")
		finish()
		deploy.wantExit(exitOK)

		// The destroy still needs the account and the ConfigMap.
		s.run(exitOK, "delete", "-a", "demo", "-y")
		s.wantNothingLeft()
	})
}

func TestAnotherEngineVersionOrImageCausesARun(t *testing.T) {
	s := newSandbox(t)
	s.write(veteranModule, soleTerraform(`
  source: ./module
  hooks: {beforePlan: "@ledger@/plan"}`))
	// The test image holds this machine's engines.
	version := func() string { return strings.TrimPrefix(strings.Fields(s.byHand(exitOK, ".", "version"))[1], "v") }
	s.deploy()
	s.ledger().want("plan", "create-db")
	s.wantField("terraform/infra", ".status.lastRun.engine", "terraform "+version())
	s.deploy("--changed")
	s.ledger().want()

	s.engine = "opentofu"
	s.edit("app/app.yaml", "engine: terraform", "engine: opentofu")
	s.deploy("--changed")
	s.ledger().want("plan")
	s.wantField("terraform/infra", ".status.lastRun.engine", "opentofu "+version())

	s.edit("app/app.yaml", "engine: opentofu", "engine: opentofu\n  engineVersion: 1.9.0")
	s.tryDeploy(exitError, "--changed").wantOutput("engineVersion is 1.9.0", "opentofu "+version())
	s.edit("app/app.yaml", "1.9.0", version())
	s.deploy("--changed")
	s.ledger().want("plan")

	// spec.image beats the flag, so the second deploy goes through.
	s.tryDeploy(exitError, "--changed", "--runner-image", suite.busybox).wantOutput("tofu is not on the runner's PATH")
	s.edit("app/app.yaml", "engine: opentofu", "engine: opentofu\n  image: "+os.Getenv("TFAPP_RUNNER_IMAGE"))
	s.deploy("--changed", "--runner-image", suite.busybox)
	s.ledger().want("plan")
}

func TestRetriesPlanAgainAndATimeoutEndsARun(t *testing.T) {
	matrix(t, bothEnginesOnce, func(_ *testing.T, s *sandbox) {
		s.write(soleTerraform(`
  source: ./module
  retries: 1
  hooks: {beforePlan: "@ledger@/plan"}`), `
-- app/module/main.tf --
resource "terraform_data" "first" {
  provisioner "local-exec" { command = "@ledger@/create-first" }
}

resource "terraform_data" "flaky" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "@ledger@/create-flaky" }
}
`)
		ledger := s.ledger()
		s.plan(exitChanges, "--out", "plan.json")
		ledger.want("plan")

		// The failure taints the resource, and the reviewed plan has no replacement.
		ledger.failOnce("create-flaky")
		s.run(exitNeedsApproval, "deploy", "-a", "demo", "-f", "app", "--plan", "plan.json").wantOutput("trying again (1 of 1)")
		ledger.want("plan", "create-first", "create-flaky", "plan")

		ledger.failOnce("create-flaky")
		s.deploy()
		ledger.want("plan", "create-flaky", "plan", "create-flaky")

		// Whichever step the timeout falls in, the run cannot get past the hook.
		ledger.hold("plan")
		s.edit("app/app.yaml", "retries: 1", "timeout: 2s")
		s.tryDeploy(exitError).wantOutput("timeout of 2s", "spec.timeout")
	})
}

func TestAShellThatPrintsAWarningStillGetsItsRunner(t *testing.T) {
	s := newSandbox(t)
	s.kubectl("create", "configmap", "shell", "--from-literal=sh=#!/bin/sh\necho 'warning: setlocale'; exec /bin/sh \"$@\"")
	s.write(soleTerraform(`
  files: {main.tf: 'resource "terraform_data" "a" {}'}
  podTemplate:
    spec:
      volumes: [{name: shell, configMap: {name: shell, defaultMode: 493}}]
      containers:
        - name: runner
          env: [{name: PATH, value: "/shell:/bin"}]
          volumeMounts: [{name: shell, mountPath: /shell}]`))
	s.run(exitOK, "plan", "-a", "demo", "-f", "app").wantOutput("warning: setlocale", "terraform_data.a")
}

func TestAFinishedRunnerGoesWhileAnotherWorks(t *testing.T) {
	s := newSandbox(t)
	s.write(stepModule, chainApp)
	release := s.ledger().hold("create-b")
	deploy := s.start(onDemo("deploy", "-y")...)
	s.ledger().waitFor(deploy, "create-a", "create-b")
	eventually(t, func() error {
		left := s.kubectl("get", "jobs,pods,secrets,serviceaccounts,roles,rolebindings", "--selector", "tfapp.dev/job", "-o", "name")
		if strings.Contains(left, "/tfapp-a-") || !strings.Contains(left, "job.batch/tfapp-b-") {
			return fmt.Errorf("want only what b runs with, got\n%s", left)
		}
		return nil
	})
	release()
	deploy.wantExit(exitOK)
}
