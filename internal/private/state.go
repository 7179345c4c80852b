//go:build unix || windows

package private

import (
	"errors"
	"os"
	"syscall"
)

// ProcessState makes what package os makes only for a child that it has reaped
// itself. A type of our own would not fit os/exec's ExitError, and code that
// looks for that error would stop finding it.
func ProcessState(pid int, status syscall.WaitStatus, usage *syscall.Rusage) (*os.ProcessState, error) {
	state := new(os.ProcessState)
	if err := errors.Join(set(state, "pid", pid), set(state, "status", status), set(state, "rusage", usage)); err != nil {
		return nil, err
	}
	return state, nil
}

func set[T any](state *os.ProcessState, name string, value T) error {
	field, err := Field[T](state, name)
	if err == nil {
		*field = value
	}
	return err
}
