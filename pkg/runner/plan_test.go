package runner_test

import (
	"os"
	"path/filepath"
	"testing"

	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/value"
)

func TestQuietPlanTellsWhatShowWould(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		task := f.task(`
			variable "password" {}
			resource "terraform_data" "a" {}
			output "big" { value = 12345678901234567891 }
			output "nothing" { value = null }
			output "nested" { value = { id = terraform_data.a.id, set = toset(["b", "a"]), gap = null } }
			output "derived" { value = upper(var.password) }
			output "declared" {
			  value     = "in the clear"
			  sensitive = true
			}`)
		task.Inputs.Vars = map[string]value.Value{"password": secret("correct horse")}
		f.deploy(task)

		plan := func() (plan *protocol.Plan, shown bool) {
			s := f.start(task)
			plan = s.expect(protocol.Planned).Plan
			_, err := os.Stat(filepath.Join(f.dir, "run", "plan.json"))
			close(s.orders)
			<-s.exited
			plan.ID, plan.Changes.Variables = "", nil
			return plan, err == nil
		}
		quiet, shownUnasked := plan()
		task.Inputs.Hooks.AfterPlan = "true"
		full, shownForHook := plan()
		f.equal("shown", []bool{shownUnasked, shownForHook}, `[false,true]`)
		f.equal("plan", quiet, value.JSON(full))
		f.equal("derived", quiet.Outputs["derived"], `{"data":"CORRECT HORSE","sensitive":[[]]}`)
	})
}

func TestDriftThatNeedsNoChangeIsShown(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		path := filepath.Join(f.TempDir(), "made")
		task := f.task(`
			variable "count_" {}
			resource "local_file" "a" {
			  count    = var.count_
			  filename = "` + path + `"
			  content  = "text"
			}`)
		task.Inputs.Vars = vars(`{"count_": 1}`)
		f.deploy(task)
		f.must(os.Remove(path))
		task.Inputs.Vars = vars(`{"count_": 0}`)
		plan := f.plan(task).Plan
		f.equal("changes and drift", []int{len(plan.Changes.Resources), len(plan.Changes.Drift)}, `[0,1]`)
	})
}

func TestProvidersAreQuietUnlessAsked(t *testing.T) {
	f := newFixture(t, "")
	task := f.task(`resource "terraform_data" "a" {}`)
	task.Inputs.Hooks.AfterPlan = `test "$TF_LOG_SDK" = off`
	f.plan(task)
	task.Inputs.Env, task.Inputs.Hooks.AfterPlan = vars(`{"TF_LOG_SDK": "warn"}`), `test "$TF_LOG_SDK" = warn`
	f.plan(task)
}
