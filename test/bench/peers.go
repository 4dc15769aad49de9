package main

import (
	"fmt"
	"runtime"
)

// The commands of each tool, with the fastest settings that leave the same result. docs/performance.md
// gives the reasons.

const (
	tfappDeploy = "tfapp deploy -a app -f app -y"
	tfappPlan   = "tfapp plan -a app -f app"
	tfappDelete = "tfapp delete -a app -y"

	kappName   = "kapp"
	kappTuning = " --wait-check-interval=100ms --apply-check-interval=100ms --apply-concurrency=50 --wait-concurrency=50 --diff-anchored"
	kappDeploy = "kapp deploy -a app -f app -y --logs=false" + kappTuning

	// quietProviders is what tfapp sets for its engines, so every other engine gets it too.
	quietProviders = "TF_LOG_SDK=off"

	kubectlApply = "kubectl apply --server-side --validate=false -R -f app"

	helmLimits = " --qps=1000 --burst-limit=1000"
	helmDeploy = " app . --disable-openapi-validation" + helmLimits

	terragruntApply = "terragrunt run --all -- apply"
	// Without the init, plans that ignore the order race for their dependencies' directories.
	terragruntPlan = "terragrunt run --all -- init && terragrunt run --all --queue-ignore-dag-order -- plan -detailed-exitcode"
)

// terragruntEnv limits the units at once for work that only computes, where that is faster.
func terragruntEnv(c chains) []string {
	env := []string{"TG_TF_PATH=terraform", "TG_NON_INTERACTIVE=true", quietProviders}
	if !c.slow {
		env = append(env, fmt.Sprint("TG_PARALLELISM=", runtime.NumCPU()+1))
	}
	return env
}

// A deployer is a tool's commands for Kubernetes objects. One that is empty is not timed.
type deployer struct {
	name                             string
	peer                             bool
	create, redeploy, inspect, erase string
	// ready creates, and waits until Deployment/web is ready.
	ready string
	// lay puts the manifests where the commands look.
	lay func(manifests) files
}

var (
	tfappDeployer = deployer{name: "tfapp", lay: plainFiles,
		create: tfappDeploy, redeploy: tfappDeploy, ready: tfappDeploy,
		inspect: "tfapp inspect -a app", erase: tfappDelete}

	deployers = []deployer{
		tfappDeployer,
		{name: kappName, peer: true, lay: plainFiles,
			create: kappDeploy, redeploy: kappDeploy, ready: kappDeploy,
			inspect: "kapp inspect -a app", erase: "kapp delete -a app -y" + kappTuning},
		{name: "kubectl", peer: true, lay: plainFiles,
			create: kubectlApply, redeploy: kubectlApply, ready: kubectlApply + " && kubectl rollout status deployment/web",
			erase: "kubectl delete --wait=false -R -f app"},
		{name: "helm", peer: true, lay: chart,
			create: "helm install" + helmDeploy, redeploy: "helm upgrade" + helmDeploy, ready: "helm install --wait" + helmDeploy,
			erase: "helm uninstall app" + helmLimits},
	}
)

func plainFiles(m manifests) files { return files{"app/app.yaml": string(m)} }

func chart(m manifests) files {
	return files{"Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n", "templates/app.yaml": string(m)}
}
