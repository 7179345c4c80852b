package proctree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// ErrLeftovers is Wait's error for leftovers, under [Options.FailOnLeftovers].
var ErrLeftovers = errors.New("proctree: members outlasted the root")

// ErrCutShort is Wait's error if a leftover was stopped while still doing the root's
// work, after thirty seconds or by a stop of the tree. [Result.CutShort] lists those.
var ErrCutShort = errors.New("proctree: stopped a leftover that was still working")

// An ExitError reports a root that did not exit with code 0.
type ExitError struct {
	Exit

	// Stderr is set by [Cmd.Output] if the Cmd had no Stderr of its own. The
	// middle of a long text is left out.
	Stderr []byte

	cause error
	state *os.ProcessState // nil if Exit is unknown
}

func (e *ExitError) Error() string {
	if e.cause != nil {
		return e.cause.Error() + ": " + e.String()
	}
	return e.String()
}

// Unwrap returns the context's error or the [*IdleError] that the tree was
// stopped for, or nil.
func (e *ExitError) Unwrap() error { return e.cause }

// ExitCode returns the root's exit code, or -1 if a signal ended it or its
// status is unknown.
func (e *ExitError) ExitCode() int { return e.Code }

// As lets [errors.As] find an [*os/exec.ExitError] for a root whose status is known,
// so that code written for os/exec reads it.
func (e *ExitError) As(target any) bool {
	found, ok := target.(**exec.ExitError)
	if ok = ok && e.state != nil; ok {
		*found = &exec.ExitError{ProcessState: e.state, Stderr: e.Stderr}
	}
	return ok
}

// interruption returns why the tree is being stopped, if Wait is to report it.
func (t *tree) interruption() error {
	if idle, ok := errors.AsType[*IdleError](context.Cause(t.interrupted)); ok {
		return idle
	}
	return contextError(t.ctx)
}

// rootFailure is the part of Wait's error that concerns the root.
func (t *tree) rootFailure(interruption error) error {
	if t.rootErr != nil {
		return join(interruption, t.rootErr)
	}
	return t.exitError(t.result.Exit, interruption)
}

func (t *tree) exitError(exit Exit, interruption error) error {
	if exit.Success() {
		return interruption
	}
	return &ExitError{Exit: exit, Stderr: t.streams.savedStderr(), cause: interruption, state: t.processState(exit)}
}

func (t *tree) leak() error {
	switch r := &t.result; {
	case !t.opts.FailOnLeftovers:
	case len(r.Leftovers) > 0:
		return fmt.Errorf("%w: %s", ErrLeftovers, joinProcesses(r.Leftovers))
	case len(r.Containers) > 0 && !r.Stopped:
		return fmt.Errorf("%w: container %s", ErrLeftovers, r.Containers[0])
	}
	return nil
}

// join is errors.Join on one line. It returns a lone error as it is, so that
// type assertions on it work.
func join(errs ...error) error {
	var joined error
	for _, err := range errs {
		switch {
		case err == nil:
		case joined == nil:
			joined = err
		default:
			joined = fmt.Errorf("%w: %w", joined, err)
		}
	}
	return joined
}

// contextError matches both ctx.Err() and its cause. It is nil while ctx lasts.
func contextError(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return join(err, cause)
}
