package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/state"
	"tfapp.dev/tfapp/pkg/value"
)

func TestLifecycle(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		task := f.task(`
			terraform {
			  backend "local" { path = "elsewhere.tfstate" }
			}
			variable "size" { type = number }
			resource "terraform_data" "a" { triggers_replace = var.size }
			output "size" { value = var.size }
			output "nothing" { value = null }
			output "partly" { value = { id = terraform_data.a.id, in = terraform.workspace } }
			output "files" { value = fileset(path.module, "**") }`)
		task.Inputs.Workspace, task.Inputs.Vars = "blue", vars(`{"size": 12345678901234567891}`)
		task.Inputs.Hooks = apis.Hooks{AfterPlan: `grep -q terraform_data.a "$TFAPP_PLAN_JSON"`, AfterApply: "echo $TFAPP_ACTION", AfterDestroy: "echo gone"}

		s := f.start(task)
		planned := s.expect(protocol.Planned)
		f.equal("stored while planning", f.stored(), `null`)
		f.equal("state", planned.Plan.State, `{"workspace":"blue","resources":0}`)
		f.equal("partly", planned.Plan.Outputs["partly"], `{"data":{"id":null,"in":"blue"},"unknown":[["id"]]}`)
		s.approve(planned)
		s.finish(protocol.Done)
		first := f.stored()
		f.equal("size", first.Outputs["size"], `{"data":12345678901234567891}`)
		f.equal("files", first.Outputs["files"], `{"data":["main.tf","zzz_tfapp_override.tf.json"]}`)
		f.equal("record", []any{len(first.Outputs), first.Resources, first.Untracked, first.Digest, first.LastRun.Counts, first.LastRun.Succeeded()},
			`[4,["terraform_data.a"],null,"inputs",{"add":1,"change":0,"destroy":0},true]`)
		f.contains(first.LastRun.Engine, string(f.engine)+" 1.")
		f.contains(first.Log, "terraform_data.a: Creation complete", "[id=", "afterApply: apply")

		planned, s = f.deploy(task)
		f.equal("unchanged", []any{summary(planned.Plan), s.log(), planned.Plan.State == first.Info}, `[null,"",true]`)
		f.equal("outputs", f.stored().Outputs, value.JSON(first.Outputs))

		task.Inputs.Vars = vars(`{"size": 12345678901234567892}`)
		planned, _ = f.deploy(task)
		f.contains(value.JSON(planned.Plan.Changes.Resources), `"action":"replace"`,
			`{"path":"triggers_replace","before":"12345678901234567891","after":"12345678901234567892","forcesReplacement":true}`)

		task.Action = protocol.Destroy
		f.deploy(task)
		last := f.stored()
		f.equal("destroyed", []any{last.Outputs, last.Resources, last.Info.Lineage == first.Info.Lineage}, `[null,null,true]`)
		f.contains(last.Log, "afterDestroy: gone")
	})
}

func TestEmptyModuleGetsLineage(t *testing.T) {
	f := newFixture(t, "")
	f.deploy(f.task("# nothing"))
	f.equal("stored", []any{f.stored().Info.Lineage != "", f.stored().Outputs}, `[true,{}]`)
}

func TestMovesImportsAndForgets(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		f.deploy(f.task(`
			resource "terraform_data" "old" {}
			resource "terraform_data" "left" {}`))
		planned, _ := f.deploy(f.task(`
			resource "terraform_data" "new" {}
			resource "terraform_data" "found" {}
			moved {
			  from = terraform_data.old
			  to   = terraform_data.new
			}
			import {
			  to = terraform_data.found
			  id = "found"
			}
			removed {
			  from = terraform_data.left
			  lifecycle { destroy = false }
			}`))
		f.contains(value.JSON(planned.Plan.Changes), `"movedFrom":"terraform_data.old"`, `"imported":true`, `"action":"forget"`)
		f.equal("resources", f.stored().Resources, `["terraform_data.found","terraform_data.new"]`)
	})
}

func TestFailures(t *testing.T) {
	t.Parallel()
	const module = `variable "region" { type = list(string) }`
	for name, c := range map[string]struct {
		change func(*protocol.Inputs)
		stage  protocol.Stage
		want   string
	}{
		"undeclared": {func(in *protocol.Inputs) { in.Vars = vars(`{"regoin": 1}`) }, protocol.StageInputs, `did you mean "region"?`},
		"missing":    {func(in *protocol.Inputs) { in.Vars, in.TextVars = nil, vars(`{"REGION": ""}`) }, protocol.StageInputs, `varsFrom has "REGION"`},
		"unparsable": {func(in *protocol.Inputs) { in.Vars, in.TextVars = nil, vars(`{"region": "a b"}`) }, protocol.StageInputs, "neither JSON nor HCL"},
		"wrong type": {func(in *protocol.Inputs) { in.Vars = vars(`{"region": 1}`) }, protocol.StageInputs, "var.region"},
		"env":        {func(in *protocol.Inputs) { in.Env = vars(`{"TF_WORKSPACE": "a"}`) }, protocol.StageInputs, "set spec.workspace"},
		"version":    {func(in *protocol.Inputs) { in.EngineVersion = "0.1.0" }, protocol.StageSource, "engineVersion is 0.1.0"},
		"policy":     {func(in *protocol.Inputs) { in.Hooks.AfterPlan = "false; true" }, protocol.StagePolicy, "afterPlan hook failed"},
		"syntax":     {withFile("bad.tf", `resource {`), protocol.StageSource, "bad.tf line 1"},
		"reference":  {withFile("bad.tf", `output "a" { value = var.b }`), protocol.StagePlan, "on bad.tf:1\n    output \"a\" { value = var.b }"},
		"escape":     {withFile("../bad.tf", ""), protocol.StageSource, "escapes"},
		"later override": {func(in *protocol.Inputs) {
			in.Backend = &apis.Backend{Type: "http"}
			withFile("zzzz_override.tf.json", `{"terraform": {"backend": {"inmem": {}}}}`)(in)
		}, protocol.StageSource, `took the backend "inmem"`},
		"stray state": {withFile("terraform.tfstate", `{"version": 4, "lineage": "x", "resources": [{"mode": "managed", "instances": [{}]}]}`),
			protocol.StageSource, "tfapp state push"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "")
			task := f.task(module)
			task.Inputs.Vars = vars(`{"region": []}`)
			c.change(&task.Inputs)
			failure := f.start(task).finish(protocol.Failed).Failure
			f.equal("stage", failure.Stage, value.JSON(c.stage))
			f.contains(failure.Message, c.want)
			f.equal("opens with a second Error:", strings.HasPrefix(failure.Message, "Error"), "false")
		})
	}
}

func TestAHookEndsAtTheTimeout(t *testing.T) {
	f := newFixture(t, "")
	task := f.task(`output "a" { value = 1 }`)
	task.Inputs.Hooks.BeforeInit, task.Inputs.Timeout = "sleep 600; true", time.Second
	failure := f.start(task).finish(protocol.Failed).Failure
	stage := protocol.StageSource
	if strings.Contains(failure.Message, "reading the state") { // a slow server has used up the second
		stage = protocol.StagePlan
	}
	f.equal("stage", failure.Stage, value.JSON(stage))
	f.contains(failure.Message, "timeout of 1s")
	f.equal("opens with a second Error:", strings.HasPrefix(failure.Message, "Error"), "false")
}

func withFile(name, content string) func(*protocol.Inputs) {
	return func(in *protocol.Inputs) { in.Files[name] = protocol.File{Data: []byte(content)} }
}

func TestFailedApplyKeepsStateAndOldOutputs(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		f.deploy(f.task(`output "o" { value = "old" }`))
		s := f.start(f.task(`
			output "o" { value = "new" }
			resource "terraform_data" "a" {
			  provisioner "local-exec" { command = "echo trying; exit 3" }
			}
			resource "terraform_data" "never" { depends_on = [terraform_data.a] }`))
		s.approve(s.expect(protocol.Planned))
		f.contains(s.finish(protocol.Failed).Failure.Message, "with terraform_data.a", "main.tf:4", "exit status 3")
		stored := f.stored()
		f.equal("stored", []any{stored.Outputs["o"].Data, stored.Resources, stored.Untracked, stored.LastRun.Succeeded()}, `["old",["terraform_data.a"],null,false]`)
		f.contains(stored.Log, "(local-exec): trying")
	})
}

// slowModule creates one resource at once, and another when the file $GATE exists.
const slowModule = `
	resource "terraform_data" "quick" {}
	resource "terraform_data" "slow" {
	  depends_on = [terraform_data.quick]
	  provisioner "local-exec" { command = "echo $PPID > $GATE.pid; echo at the gate; for i in $(seq 600); do test -e $GATE && break; sleep 0.1; done" }
	}`

// startSlow returns once the apply of slowModule waits for the file gate.
func (f *fixture) startSlow() (s *session, gate string) {
	gate = filepath.Join(f.TempDir(), "gate")
	task := f.task(slowModule)
	task.Inputs.Env = map[string]value.Value{"GATE": {Data: gate}}
	s = f.start(task)
	s.approve(s.expect(protocol.Planned))
	f.eventually("the slow resource starts", func() bool { return strings.Contains(s.log(), "(local-exec): at the gate") })
	return s, gate
}

func TestInterrupt(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		s, _ := f.startSlow()
		f.contains(value.JSON(f.stored().Untracked), "terraform_data.slow")
		if f.engine == apis.EngineTerraform {
			s.signal()
		} else {
			s.order.Cancel = true
			s.send()
		}
		f.equal("cancelled", s.finish(protocol.Failed).Failure.Cancelled, "true")
		f.equal("stored", []any{f.stored().Resources, f.stored().Untracked}, `[["terraform_data.quick","terraform_data.slow"],null]`)
		f.must(f.store.Lock().AwaitFree(f.Context()))
	})
}

// killEngine kills the engine that waits at gate, and then opens that.
func (s *session) killEngine(f *fixture, gate string) {
	var pid int
	text, err := os.ReadFile(gate + ".pid")
	f.must(err)
	f.must(value.Unmarshal(text, &pid))
	engine, err := os.FindProcess(pid)
	f.must(err)
	f.must(engine.Kill())
	f.contains(s.finish(protocol.Failed).Failure.Message, "signal: killed")
	f.must(os.WriteFile(gate, nil, 0o600))
}

// OpenTofu saves nothing on the way, so the state still has the old instance at the address.
func TestKilledEngineLeavesAReplacementNamed(t *testing.T) {
	f := newFixture(t, apis.EngineOpenTofu)
	f.deploy(f.task(`resource "terraform_data" "slow" { triggers_replace = "old" }`))
	s, gate := f.startSlow()
	s.killEngine(f, gate)
	f.equal("resources", f.stored().Resources, `["terraform_data.slow"]`)

	planned, _ := f.deploy(s.order.Task)
	f.equal("untracked", []any{planned.Plan.Changes.Untracked, f.stored().Untracked}, `[["terraform_data.quick","terraform_data.slow"],null]`)
}

func TestKilledEngineLeavesResourcesNamed(t *testing.T) {
	f := newFixture(t, apis.EngineTerraform)
	s, gate := f.startSlow()
	f.eventually("the first resource is saved", func() bool { return len(f.stored().Resources) == 1 })
	s.killEngine(f, gate)
	f.equal("untracked", f.stored().Untracked, `["terraform_data.slow"]`)

	planned, _ := f.deploy(s.order.Task)
	f.equal("untracked", []any{planned.Plan.Changes.Untracked, f.stored().Untracked}, `[["terraform_data.slow"],null]`)
}

func TestChangedStateIsPlannedAgain(t *testing.T) {
	f := newFixture(t, "")
	s := f.start(f.task(`resource "terraform_data" "a" {}`))
	first := s.expect(protocol.Planned)
	other := *f
	other.dir = t.TempDir()
	other.deploy(f.task(`resource "terraform_data" "b" {}`))

	s.approve(first)
	second := s.expect(protocol.Planned)
	f.equal("changes", summary(second.Plan), `["create terraform_data.a","delete terraform_data.b"]`)
	s.approve(second)
	s.finish(protocol.Done)
}

func TestNewTaskAbandonsPlanAndKeepsInit(t *testing.T) {
	f := newFixture(t, "")
	task := f.task(`output "a" { value = 1 }`)
	task.Action, task.Inputs.Hooks.AfterInit = protocol.Prepare, "echo once"
	s := f.start(task)
	f.equal("outputs", s.expect(protocol.Planned).Module.Outputs, `{"a":false}`)

	task.Action, task.Inputs.Hooks.BeforePlan = protocol.Apply, "echo stuck; sleep 100"
	s.next(task)
	f.eventually("the plan is stuck", func() bool { return strings.Contains(s.log(), "stuck") })
	task.Inputs.Hooks.BeforePlan = ""
	s.next(task)
	s.finish(protocol.Planned)
	f.equal("log", s.log(), `"afterInit: once\nbeforePlan: stuck\n"`)
}

func TestRunPullAndPush(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		task := f.task(`
			variable "password" {}
			resource "terraform_data" "a" { input = var.password }
			output "password" { value = var.password }`)
		task.Inputs.Vars = map[string]value.Value{"password": secret("hunter22")}
		task.Action, task.Args = protocol.Run, []string{"import", "terraform_data.a", "found"}
		f.start(task).finish(protocol.Done)
		f.equal("imported", []any{f.stored().Resources, f.stored().Outputs}, `[["terraform_data.a"],null]`)

		task.Action = protocol.Apply
		f.deploy(task)
		task.Action = protocol.Pull
		pulled := f.start(task).finish(protocol.Done).State
		task.Action, task.Args = protocol.Run, []string{"state", "rm", "terraform_data.a"}
		f.start(task).finish(protocol.Done)
		f.equal("removed", []any{f.stored().Resources, f.stored().Digest}, `[null,""]`)

		task.Action, task.State = protocol.Push, pulled
		f.contains(f.start(task).finish(protocol.Failed).Failure.Message, "serial")
		f.edit(func(stored *state.State) { *stored = state.State{} })
		f.start(task).finish(protocol.Done)
		f.equal("pushed", []any{f.stored().Resources, f.stored().Outputs}, `[["terraform_data.a"],{"password":{"data":"hunter22","sensitive":[[]]}}]`)
	})
}
