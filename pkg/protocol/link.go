package protocol

import (
	"context"
	"io"
	"time"
)

// Link is a runner's end of the conversation, over Secrets in a Job and over channels in-process.
type Link struct {
	// Namespace is the Terraform's.
	Namespace string
	// Job is the runner's Job, and empty in-process.
	Job string
	// WorkDir is the runner's own. Its path is the same for every run of one Terraform.
	WorkDir string
	// Orders delivers the latest Order. When it closes, the runner ends as soon as it is not writing.
	Orders <-chan Order
	// Send publishes a Report.
	Send func(context.Context, Report) error
	// Log takes masked lines for the user.
	Log io.Writer
}

const (
	// RunnerCommand is the first argument of a runner's pod. With it, tfapp itself serves as the runner.
	RunnerCommand = "runner"
	// PodWorkDir is the work directory in a runner's pod.
	PodWorkDir = "/tfapp/work"
	// PodHomeDir is its home, which the runner makes.
	PodHomeDir = "/tfapp/home"
	// ProviderCacheVar is the environment variable that names a runner's provider cache, or is "off".
	ProviderCacheVar = "TFAPP_PROVIDER_CACHE"
	// UnsavedFile is the file in the work directory that holds a state that its runner could not save.
	UnsavedFile = "unsaved.json"
	// IdleTimeout is how long a runner waits for an Order before it exits.
	IdleTimeout = 10 * time.Minute
	// Linger is the longest that a pod outlives its runner's write. Ending a pod takes its node about as
	// much CPU as a small plan, so the CLI leaves that for when the other runners are done.
	Linger = 10 * time.Second
	// StopTimeout is how long an interrupted engine gets to finish what it has started.
	StopTimeout = 10 * time.Minute
)

// OrderName names the Secret that carries a Job's Order.
func OrderName(job string) string { return job + "-order" }

// ReportName names the Secret that carries a Job's Report.
func ReportName(job string) string { return job + "-report" }
