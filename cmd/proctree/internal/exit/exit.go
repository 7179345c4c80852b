// Package exit has the command's exit statuses.
package exit

import (
	"errors"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// An Status is an error that sets the exit status and prints nothing.
type Status int //nolint:errname // it may be a success

// From 124 up these are the statuses of GNU timeout.
//
//nolint:errname // statuses first, and errors only to reach main
const (
	Leak      Status = 123
	Timeout   Status = 124
	Failure   Status = 125
	CannotRun Status = 126
	NotFound  Status = 127
)

func (s Status) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// OfRoot is the status that a shell would give for a root's exit.
func OfRoot(exit driver.Exit) Status {
	switch {
	case exit.Unknown:
		return Failure
	case exit.Signal != 0:
		return OfSignal(exit.Signal)
	}
	return Status(exit.Code)
}

// OfSignal is the status that a shell would give for a death by sig.
func OfSignal(sig syscall.Signal) Status { return Status(128 + int(sig)) }

// OfError is the exit status for what an action returned.
func OfError(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[Status](err); ok {
		return int(status)
	}
	if errors.Is(err, exec.ErrNotFound) {
		return int(NotFound)
	}
	if _, ok := errors.AsType[*exec.Error](err); ok {
		return int(CannotRun)
	}
	return int(Failure)
}
