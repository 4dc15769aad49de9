//go:build unix && !linux

package runner

import (
	"os"
	"syscall"
)

// tied can do nothing here: only Linux ends a child with its parent.
func tied(child *syscall.SysProcAttr) *syscall.SysProcAttr { return child }

// markAsBatch does nothing, as only Linux takes that hint.
func markAsBatch(*os.Process) {}
