//go:build unix

package kill

import (
	"os/signal"
	"syscall"
)

// ignoreSuspension keeps Ctrl-Z from pausing us while we have a tree paused. Our
// death needs no such care: the guard then finishes the stop.
func ignoreSuspension() { signal.Ignore(syscall.SIGTSTP) }
