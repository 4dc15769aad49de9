package runner

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// isolated keeps the console's Ctrl-C from reaching a child beside the runner's own interrupt.
func isolated() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// interruptProcess sends Ctrl-Break, the one event that can be aimed at a group. The engines take it for Ctrl-C.
func interruptProcess(leader *os.Process) error {
	return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(leader.Pid))
}

func terminateGroup(leader *os.Process) error { return interruptProcess(leader) }

// markAsBatch does nothing, as only Linux takes that hint.
func markAsBatch(*os.Process) {}
