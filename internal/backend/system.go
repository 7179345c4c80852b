//go:build !plan9

package backend

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// NullSignal only checks that a process may be signalled.
const NullSignal = syscall.Signal(0)

type statusReporter interface {
	// RootStatus returns the root's wait status and its own usage. Some systems
	// tell only after Close. It reports false until then, or if the status was lost.
	RootStatus() (status syscall.WaitStatus, usage syscall.Rusage, ok bool)
}

// Shortage reports whether err is for want of descriptors, processes or memory.
func Shortage(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) ||
		errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ENOMEM)
}

// Signal returns sig's number.
func Signal(sig os.Signal) (syscall.Signal, error) {
	number, ok := sig.(syscall.Signal)
	if !ok {
		return 0, fmt.Errorf("signal %v: %w", sig, errors.ErrUnsupported)
	}
	return number, nil
}

// StopSignal returns the signal that Terminate sends.
func StopSignal(cfg driver.Config) (syscall.Signal, error) {
	if cfg.StopSignal == nil {
		return syscall.SIGTERM, nil
	}
	return Signal(cfg.StopSignal)
}
