package protocol

import (
	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/diff"
	"tfapp.dev/tfapp/pkg/value"
)

// Phase is how far a runner has come with an Order.
//
//	Planning → Planned → Applying → Saving → Done | Failed
//	Planned → Planning   a new Task came, or the state changed before the apply
//	Planned → exit       cancelled, or idle for too long
//
// After a Task that failed without writing, the runner waits for the next one. After one that wrote, it exits.
type Phase string

// The phases.
const (
	Planning Phase = "Planning"
	Planned  Phase = "Planned"
	Applying Phase = "Applying"
	// Saving means that the engine has ended and the state could not be saved yet. The runner holds on.
	Saving Phase = "Saving"
	Done   Phase = "Done"
	Failed Phase = "Failed"
)

// Report is a runner's answer. All text in it is masked; only Plan.Outputs and State hold secrets.
type Report struct {
	// Serial is that of the Order answered.
	Serial int   `json:"serial"`
	Phase  Phase `json:"phase"`
	// Module is set from the end of `init` on.
	Module *Module `json:"module,omitempty"`
	// Plan is set while the phase is Planned, unless the action is Prepare.
	Plan *Plan `json:"plan,omitempty"`
	// Failure is set when the phase is Failed or Saving.
	Failure *Failure `json:"failure,omitempty"`
	// State answers Pull.
	State string `json:"state,omitempty"`
	// Wants asks for room, since a runner may not create Secrets.
	Wants Room `json:"wants,omitzero"`
	// LogLines counts the lines logged so far, so that the CLI can tell when it has shown them all.
	LogLines int `json:"logLines,omitempty"`
	// LogCut is set by the CLI if it could not.
	LogCut bool `json:"-"`
}

// Room is a number of parts for each blob that a runner writes.
type Room struct {
	State  int `json:"state,omitempty"`
	Report int `json:"report,omitempty"`
}

// Module is what a runner learnt by initialising the source.
type Module struct {
	Source   apis.Source `json:"source"`
	LockFile string      `json:"lockFile,omitempty"`
	// Outputs tells for each declared output whether it is declared sensitive.
	Outputs map[string]bool `json:"outputs,omitempty"`
}

// Plan is a saved plan that waits for approval.
type Plan struct {
	// ID is unique to this plan. It is empty for a preview, which cannot be applied.
	ID      string         `json:"id,omitempty"`
	Changes diff.Terraform `json:"changes"`
	// Outputs has every declared output as it will be after the apply.
	Outputs map[string]value.Value `json:"outputs,omitempty"`
	// State is the state that was planned against. It has no lineage if there was none.
	State apis.StateInfo `json:"state"`
	// Location is a keyed digest of where a remote backend keeps that state.
	Location string `json:"location,omitempty"`
}

// Stage is the step at which a run failed.
type Stage string

// The stages.
const (
	StageSource Stage = "source" // fetching and init
	StageInputs Stage = "inputs"
	StagePlan   Stage = "plan"
	StagePolicy Stage = "policy" // the afterPlan hook
	StageApply  Stage = "apply"
	StageSave   Stage = "save"
)

// Failure is why a run failed, in words for the user.
type Failure struct {
	Stage   Stage  `json:"stage"`
	Message string `json:"message"`
	// Cancelled is set when a cancel or a signal ended the run, which then is not retried.
	Cancelled bool `json:"cancelled,omitempty"`
}

func (f *Failure) Error() string { return f.Message }
