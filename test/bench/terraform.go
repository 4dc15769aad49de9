package main

import "fmt"

// The names of tfapp's ways to run the engine.
const (
	inJobs  = "tfapp job"
	locally = "tfapp local"
	baked   = "tfapp image"
)

// A provisioner is a tool's commands for Terraform units.
type provisioner struct {
	name        string
	peer        bool
	env         []string
	apply, plan string
	lay         func(chains) files
	state       stateReader
}

var (
	jobRunner   = tfappWith(inJobs, "TFAPP_RUNNER=job")
	localRunner = tfappWith(locally, "TFAPP_RUNNER=local")
	kappJobs    = provisioner{name: kappName, peer: true, apply: kappDeploy, lay: chains.forKapp, state: kubernetesBackendState}
)

func terragrunt(c chains) provisioner {
	return provisioner{name: "terragrunt", peer: true, env: terragruntEnv(c), apply: terragruntApply, plan: terragruntPlan,
		lay: chains.forTerragrunt, state: localState}
}

func tfappWith(name string, env ...string) provisioner {
	return provisioner{name: name, env: env, apply: tfappDeploy, plan: tfappPlan + " --detailed-exitcode", lay: chains.forTfapp, state: tfappState}
}

func (p provisioner) tool(setup []step, steps ...step) tool {
	return tool{name: p.name, peer: p.peer, env: p.env, setup: setup, steps: steps}
}

// step runs a command in a fresh checkout of the chains, after which only the named units may have changed.
func (p provisioner) step(name, command string, c chains, replaced ...string) step {
	return step{name: name, files: p.lay(c), command: command, check: applied(c, p.state, replaced...)}
}

// creating applies the chains from nothing in each run.
func (p provisioner) creating(c chains) tool { return p.tool(nil, p.step(create, p.apply, c)) }

// after applies the chains once, and then does the steps in each run.
func (p provisioner) after(c chains, steps ...step) tool {
	return p.tool([]step{p.step("", p.apply, c)}, steps...)
}

// bareEngine is the floor: the engine alone on every unit at once, with no order and no outputs passed on.
func bareEngine(c chains, initAndPlan, planAlone string) tool {
	const planCommand = `terraform plan -detailed-exitcode -state="$STATE/@.tfstate"`
	return tool{
		name:  "floor",
		env:   []string{quietProviders},
		setup: []step{{files: c.forEngine(), command: everywhere(`terraform init && terraform apply -auto-approve -state="$STATE/@.tfstate"`)}},
		steps: []step{
			{name: initAndPlan, files: c.forEngine(), command: everywhere("terraform init && " + planCommand)},
			{name: planAlone, command: everywhere(planCommand)},
		},
	}
}

// bareCreation is the floor for a reviewed change: the engine's three calls, link by link, with no init and no pod.
func bareCreation(c chains) tool {
	const calls = "terraform plan -out=plan; terraform show -json plan; terraform apply plan"
	return tool{name: "floor", env: []string{quietProviders}, steps: []step{
		{files: c.forEngine(), command: everywhere("terraform init")},
		{name: create, command: `ls | cut -du -f1 | uniq | xargs -P0 -I@ sh -ec 'for unit in @u*; do (cd $unit; ` + calls + `); done'`},
	}}
}

// everywhere runs a command in all units at once.
func everywhere(command string) string {
	return fmt.Sprintf("ls | xargs -P0 -I@ sh -c 'cd @ && %s'", command)
}

const planWithoutInit = "plan, without init"

func quickChains(s settings) chains { return chains{count: s.size(5), length: 4, resources: 5} }

func slowChains(s settings) chains {
	return chains{count: s.size(3), length: 5, resources: 5, slow: true}
}

func createInJobs(s settings) workload {
	c := quickChains(s)
	image := s.runnerImage("jobs")
	fromImage := tfappWith(baked, "TFAPP_RUNNER_IMAGE="+image)
	return workload{
		title: c.String() + ", created in Jobs. kapp orders one hand-made Job for each unit", runs: 3,
		tools: []tool{
			fromImage.tool(baking(image, c.forTfapp()), fromImage.step(create, fromImage.apply, c), sweeping),
			jobRunner.creating(c), kappJobs.creating(c), bareCreation(c),
		},
		targets: []target{faster(create, baked, 2), faster(create, inJobs, 1.5)},
	}
}

func redeployChains(s settings) workload {
	c := quickChains(s)
	w := workload{title: c.String() + ", unchanged", runs: 3, targets: []target{faster(redeploy, locally, 1.8)}}
	for _, p := range []provisioner{localRunner, terragrunt(c)} {
		w.tools = append(w.tools, p.after(c, p.step(redeploy, p.apply, c)))
	}
	w.tools = append(w.tools, bareEngine(c, redeploy, planWithoutInit))
	return w
}

func createSlowChains(s settings) workload {
	c := slowChains(s)
	return workload{
		title: c.String() + ", created", runs: 3,
		tools:   []tool{localRunner.creating(c), jobRunner.creating(c), terragrunt(c).creating(c), bareCreation(c)},
		targets: []target{faster(create, locally, 1), faster(create, inJobs, 1)},
	}
}

func redeploySlowChains(s settings) workload {
	c := slowChains(s)
	image := s.runnerImage("slow")
	fromImage := tfappWith(baked, "TFAPP_RUNNER_IMAGE="+image)
	both := func(p provisioner) tool { return p.after(c, p.step(redeploy, p.apply, c), p.step(plan, p.plan, c)) }
	return workload{
		title: c.String() + ", unchanged", runs: 3,
		tools: []tool{
			both(localRunner),
			jobRunner.after(c, jobRunner.step(redeploy, jobRunner.apply, c)),
			fromImage.tool(append(baking(image, c.forTfapp()), fromImage.step("", fromImage.apply, c)), fromImage.step(redeploy, fromImage.apply, c)),
			both(terragrunt(c)),
			bareEngine(c, plan, planWithoutInit),
		},
		targets: []target{faster(redeploy, locally, 3), faster(redeploy, inJobs, 2.5), faster(redeploy, baked, 2.5), faster(plan, locally, 1.3)},
	}
}

func changeOneLeaf(s settings) workload {
	const found, named = "find the change", "name the unit"
	before := chains{count: s.size(25), length: 4, resources: 5}
	after, leaf := before, before.leaf()
	after.edited = true
	// The second step undoes the first.
	changing := func(p provisioner, find, name string) tool {
		return p.after(before, p.step(found, find, after, leaf), p.step(named, name, before, leaf))
	}
	return workload{
		title: before.String() + ", with one leaf changed. Terragrunt finds the change by applying all units", runs: 3,
		tools: []tool{
			changing(localRunner, tfappDeploy+" --changed", tfappDeploy+" --only "+leaf),
			changing(terragrunt(before), terragruntApply, "terragrunt run --all --filter "+leaf+" -- apply"),
		},
		targets: []target{faster(found, locally, 10)},
	}
}
