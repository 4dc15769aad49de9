package runner

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// tied ends a child with the runner, whose lock it works under.
func tied(child *syscall.SysProcAttr) *syscall.SysProcAttr {
	child.Pdeathsig = syscall.SIGKILL
	return child
}

// markAsBatch tells the scheduler that nobody interacts with a new process or its children. They keep
// their share of a busy machine, and are switched less often. It is only a hint, so it may fail.
func markAsBatch(process *os.Process) {
	if attributes, err := unix.SchedGetAttr(process.Pid, 0); err == nil && attributes.Policy == unix.SCHED_NORMAL {
		attributes.Policy = unix.SCHED_BATCH
		_ = unix.SchedSetAttr(process.Pid, attributes, 0)
	}
}
