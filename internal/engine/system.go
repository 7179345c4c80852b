//go:build darwin || freebsd || linux || netbsd || openbsd || windows

package engine

import (
	"fmt"
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/private"
	"github.com/goproctree/go-proctree/proctree/driver"
)

const system = proctable.OS

func isHelper(pid int) bool { return helper.Is(pid) }

// processState describes the exited root. A backend from elsewhere gives no usage.
func (t *Tree) processState(exit driver.Exit) *os.ProcessState {
	if exit.Unknown {
		return nil
	}
	status, usage := waitStatus(exit), syscall.Rusage{}
	if t.own != nil {
		if reported, used, ok := t.own.RootStatus(); ok {
			status, usage = reported, used
		}
	}
	state, _ := private.ProcessState(t.rootPid(), status, &usage) // its own test shows a failure
	return state
}

func checkSignal(field string, sig os.Signal) error {
	const maxSignal = 128
	if number, _ := sig.(syscall.Signal); sig != nil && (number <= 0 || number > maxSignal) {
		return fmt.Errorf("proctree: %s %q is not a signal of this system", field, sig)
	}
	return nil
}
