package cmdline

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A Status is an error that sets the exit status and prints nothing.
type Status int //nolint:errname // it may be a success

// From 124 up these are the statuses of GNU timeout.
//
//nolint:errname // statuses first, and errors only to reach main
const (
	ExitLeak      Status = 123
	ExitTimeout   Status = 124
	ExitFailure   Status = 125
	ExitCannotRun Status = 126
	ExitNotFound  Status = 127
)

func (s Status) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// StatusOfRoot is the status that a shell would give for a root's exit.
func StatusOfRoot(exit driver.Exit) Status {
	switch {
	case exit.Unknown:
		return ExitFailure
	case exit.Signal != 0:
		return StatusOfSignal(exit.Signal)
	}
	return Status(exit.Code)
}

// StatusOfSignal is the status that a shell would give for a death by sig.
func StatusOfSignal(sig syscall.Signal) Status { return Status(128 + int(sig)) }

// StatusOfError is the exit status for what an action returned.
func StatusOfError(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[Status](err); ok {
		return int(status)
	}
	if errors.Is(err, exec.ErrNotFound) {
		return int(ExitNotFound)
	}
	if _, ok := errors.AsType[*exec.Error](err); ok {
		return int(ExitCannotRun)
	}
	return int(ExitFailure)
}

// ExitIfStalled is for when the trees are over and only our last words remain,
// which a reader can block for ever. It ends this process StallTimeout after a
// request to end, whether that has come already or is yet to come.
func ExitIfStalled(caught <-chan os.Signal, requested bool) {
	go func() {
		for !requested {
			requested = signals.AsksToEnd(<-caught)
		}
		time.Sleep(signals.StallTimeout)
		os.Exit(int(ExitFailure))
	}()
}
