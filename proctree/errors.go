package proctree

import (
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/goproctree/go-proctree/internal/engine"
)

// ErrLeftovers is Wait's error for leftovers, under [Options.FailOnLeftovers].
var ErrLeftovers = engine.ErrLeftovers

// ErrCutShort is Wait's error if a leftover was stopped while still doing the root's
// work, after thirty seconds or by a stop of the tree. [Result.CutShort] lists those.
var ErrCutShort = engine.ErrCutShort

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

// An IdleError says that a tree was stopped for its silence.
type IdleError struct {
	Timeout time.Duration // the tree's IdleTimeout
	Members []Process     // who was alive when it passed
}

func (e *IdleError) Error() string { return (&engine.Silence{Timeout: e.Timeout}).Error() }

// errorOf returns Wait's error.
func (c *Cmd) errorOf(a engine.Answer) error {
	first := a.Cause
	if silence, ok := first.(*engine.Silence); ok { //nolint:errorlint // a wrapped one is another tree's
		first = &IdleError{Timeout: silence.Timeout, Members: processes(silence.Members)}
	}
	if a.Failed {
		first = &ExitError{Exit: a.Exit, Stderr: c.savedStderr(), cause: first, state: a.State}
	}
	return engine.Join(first, a.Err)
}

func (c *Cmd) savedStderr() []byte {
	if c.stderr == nil {
		return nil
	}
	text, omitted, tail := c.stderr.Parts()
	if omitted > 0 {
		text = fmt.Appendf(text, "\n... %d bytes omitted ...\n", omitted)
	}
	return append(text, tail...)
}
