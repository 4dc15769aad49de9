package main

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"
)

// linear is how much more than in proportion a figure may grow with the work.
const linear = 1.2

func tenThousandObjects(s settings) workload {
	small := s.size(1000)
	sized := func(n int) tool {
		t := tfappDeployer.lifeCycle(s, n)
		t.name = fmt.Sprint("tfapp, ", n)
		return t
	}
	base, large := sized(small), sized(10*small)
	w := workload{title: fmt.Sprintf("%d objects against %d", 10*small, small), runs: 1, roundTrip: remote, tools: []tool{base, large}}
	for _, step := range w.stepNames() {
		w.targets = append(w.targets, within(step, large.name, wall, 10*linear, base.name), atMost(step, large.name, memory, 400))
	}
	return w
}

func unrelatedCRDs(s settings) workload {
	n := s.size(200)
	without := tfappDeployer.lifeCycle(s, s.size(1000))
	with := without
	with.name = "tfapp beside CRDs"
	crds := s.crds(n, 20, 1)
	with.setup = []step{{files: plainFiles(crds), command: kubectlApply + " && kubectl wait --for=condition=Established --timeout=5m -R -f app", check: deployed(crds)}}
	w := workload{
		title: fmt.Sprintf("%d objects, with and without %d unrelated CRDs, each in a group of its own", s.size(1000), n),
		runs:  3, roundTrip: remote, apart: true, tools: []tool{without, with},
	}
	for _, step := range w.stepNames() {
		w.targets = append(w.targets, within(step, with.name, wall, 1.1, without.name))
	}
	return w
}

func largeGraph(s settings) workload {
	const graph = "graph"
	small := s.size(1000)
	sized := func(n int) tool {
		m := repeat(n, func(i int) manifests {
			name := fmt.Sprint("object-", i)
			return s.manifest("v1", "ConfigMap", name, "") + s.deployment(name, 0)
		})
		return tool{name: fmt.Sprint("tfapp, ", n), steps: []step{{name: graph, files: plainFiles(m), command: "tfapp graph -f app", check: prints("-->")}}}
	}
	base, large := sized(small), sized(4*small)
	return workload{
		title: fmt.Sprintf("%d Deployments that each mount a ConfigMap, against %d", 4*small, small), runs: 3,
		tools: []tool{base, large}, targets: []target{within(graph, large.name, wall, 4*linear, base.name)},
	}
}

func manyUnits(s settings) workload {
	const skipping = "redeploy with --changed"
	small := s.size(10)
	sized := func(count int) tool {
		c := chains{count: count, length: 5, resources: 5}
		t := jobRunner.tool(nil,
			jobRunner.step(create, tfappDeploy+" --runner-concurrency 10", c),
			step{name: skipping, command: tfappDeploy + " --changed"},
			step{name: inspect, command: "tfapp inspect -a app", check: prints(c.leaf())})
		t.name = fmt.Sprint(inJobs, ", ", len(c.units()))
		return t
	}
	base, large := sized(small), sized(10*small)
	w := workload{title: fmt.Sprintf("%d Terraforms in chains of 5 against %d, with 10 Jobs at once", 50*small, 5*small), runs: 1, tools: []tool{base, large}}
	for _, m := range []metric{wall, requests, watches} {
		w.targets = append(w.targets, within(create, large.name, m, 10*linear, base.name))
	}
	return w
}

func manyResources(s settings) workload {
	const allNew, unchanged = "plan, all new", "plan, unchanged"
	c := chains{count: 1, length: 1, resources: s.size(5000)}
	state := writtenState(c.resources)

	pushing, unapplied := c.forTfapp(), c.forTfapp()
	pushing["pushed.tfstate"] = state
	unapplied["app/app.yaml"] = strings.ReplaceAll(unapplied["app/app.yaml"], c.leaf(), "other")
	planning := func(p provisioner) tool {
		push := "tfapp state push -a app -f app " + c.leaf() + " pushed.tfstate && " + p.apply
		return p.tool([]step{{files: pushing, command: push}},
			step{name: allNew, files: unapplied, command: "tfapp plan -a other -f app", check: prints(fmt.Sprint(c.resources, " add"))},
			p.step(unchanged, p.plan, c))
	}

	withState := c.forEngine()
	withState[c.leaf()+"/terraform.tfstate"] = state
	engine := "cd " + c.leaf() + " && terraform init && terraform plan -no-color -out=plan"
	return workload{
		title: fmt.Sprintf("One Terraform of %d resources, against the engine's own init and plan", c.resources), runs: 3,
		tools: []tool{planning(localRunner), planning(jobRunner), {name: "engine", env: []string{quietProviders}, steps: []step{
			{name: allNew, files: c.forEngine(), command: engine, check: prints(fmt.Sprint(c.resources, " to add"))},
			{name: unchanged, files: withState, command: engine + " -detailed-exitcode"},
		}}},
		targets: []target{
			within(allNew, locally, wall, 1.3, "engine"), within(unchanged, locally, wall, 1.3, "engine"),
			within(allNew, inJobs, wall, 1.3, "engine"), within(unchanged, inJobs, wall, 1.3, "engine"),
		},
	}
}

// writtenState is a first unit's state. The engine would take minutes to make a large one, since it
// saves all of it after each resource.
func writtenState(resources int) string {
	instances := repeat(resources, func(i int) string {
		id := binary.BigEndian.AppendUint64(nil, uint64(i))
		return fmt.Sprintf(`,{"index_key": %[1]d, "schema_version": 0, "attributes": {"id": %[2]q, "b64_url": %[2]q, "b64_std": %[3]q,
			"hex": "%[4]x", "dec": "%[1]d", "byte_length": 8, "keepers": {"seed": "a"}, "prefix": null}}`,
			i, base64.RawURLEncoding.EncodeToString(id), base64.StdEncoding.EncodeToString(id), id)
	})
	return `{"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "00000000-0000-0000-0000-000000000001",
		"outputs": {"id": {"value": "0000000000000000", "type": "string"}},
		"resources": [{"mode": "managed", "type": "random_id", "name": "r",
			"provider": "provider[\"registry.terraform.io/hashicorp/random\"]", "instances": [` + instances[1:] + `]}]}`
}
