package exec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	osexec "os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/proctree"
)

type (
	// Error is a failure to find a program. It is os/exec's own type.
	Error = osexec.Error
	// An ExitError reports a command that failed. It is os/exec's own type.
	ExitError = osexec.ExitError
)

// These errors are os/exec's own values.
var (
	// ErrDot refuses a program that was found through a relative PATH entry.
	ErrDot = osexec.ErrDot
	// ErrNotFound says that no directory of PATH has the program.
	ErrNotFound = osexec.ErrNotFound
	// ErrWaitDelay says that the command succeeded, but that its output may be
	// incomplete.
	ErrWaitDelay = osexec.ErrWaitDelay
)

// LookPath is [os/exec.LookPath].
func LookPath(file string) (string, error) { return osexec.LookPath(file) }

// A Cmd is [os/exec.Cmd] for a process tree. Its fields mean what they do there.
type Cmd struct {
	Path string
	Args []string
	Env  []string
	Dir  string

	// Stdin is as in os/exec, but Wait does not wait for a Read that is still
	// blocked when the tree is over.
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer

	ExtraFiles  []*os.File
	SysProcAttr *syscall.SysProcAttr

	Process      *Process         // set by Start
	ProcessState *os.ProcessState // set by Wait
	Err          error            // from the lookup of Path, for Start to return

	// Cancel is called when the context ends. The one that CommandContext sets
	// kills the whole tree.
	Cancel func() error

	// WaitDelay is the time between the context's end and a kill of the tree.
	// If set, it also replaces Options.Settle for processes that outlast the
	// command and hold its output.
	WaitDelay time.Duration

	// Options say how the tree is held and ended. Foreground is always on, and a
	// zero Linger is one second, in which a command can finish its answer to the
	// Ctrl-C that ended the host. HoldLeftovers is refused.
	Options proctree.Options

	ctx          context.Context
	origin       *osexec.Cmd // what From converted
	started      int32       // atomic; of a plain type so that go vet lets a Cmd be copied
	streams      streams
	stopWatching func() error // ends the watch on ctx, and says what it did
}

// Command is [os/exec.Command].
func Command(name string, arg ...string) *Cmd {
	found := osexec.Command(name, arg...)
	return &Cmd{Path: found.Path, Args: found.Args, Err: found.Err}
}

// CommandContext is [os/exec.CommandContext]. The end of ctx kills the whole tree.
func CommandContext(ctx context.Context, name string, arg ...string) *Cmd {
	if ctx == nil {
		panic("nil Context")
	}
	c := Command(name, arg...)
	c.ctx, c.Cancel = ctx, c.kill
	return c
}

func (c *Cmd) kill() error { return c.Process.Kill() }

// String is [os/exec.Cmd.String].
func (c *Cmd) String() string {
	return (&osexec.Cmd{Path: c.Path, Args: c.argv(), Err: c.Err}).String()
}

// Environ is [os/exec.Cmd.Environ].
func (c *Cmd) Environ() []string {
	return (&osexec.Cmd{Env: c.Env, Dir: c.Dir, SysProcAttr: c.SysProcAttr}).Environ()
}

// Tree returns the command's tree, to list, signal or stop its members and to
// read its Result. It is nil before Start, and where there is no backend.
func (c *Cmd) Tree() *proctree.Cmd {
	if tree := c.Process.tree(); tree != nil {
		return tree.cmd
	}
	return nil
}

// Run starts the command and waits for it.
func (c *Cmd) Run() error {
	if err := c.Start(); err != nil {
		return err
	}
	return c.Wait()
}

// Start is [os/exec.Cmd.Start]. Unless it is released, the tree ends with the
// calling program.
func (c *Cmd) Start() error {
	if atomic.SwapInt32(&c.started, 1) != 0 {
		return errors.New("exec: already started")
	}
	if err := c.start(); err != nil {
		closeAll(c.streams.childEnds)
		closeAll(c.streams.hostEnds)
		return err
	}
	c.streams.startCopying()
	if tree := c.Process.tree(); tree != nil {
		tree.watchLeftovers(cmp.Or(c.Options.Settle, proctree.DefaultSettle), c.WaitDelay)
	}
	if c.origin != nil {
		c.origin.Process, _ = os.FindProcess(c.Process.Pid) // for its Cancel; a root that has gone needs none
	}
	if c.ctx != nil && c.ctx.Done() != nil {
		c.stopWatching = c.watchContext()
	}
	return nil
}

func (c *Cmd) start() error {
	if c.Path == "" && c.Err == nil {
		c.Err = errors.New("exec: no command")
	}
	if c.Err != nil {
		return c.Err
	}
	path, err := program(c.Path, c.Dir)
	switch {
	case err != nil:
		return err
	case c.Cancel != nil && c.ctx == nil:
		return errors.New("exec: command with a non-nil Cancel was not created with CommandContext")
	case c.ctx != nil && c.ctx.Err() != nil:
		return c.ctx.Err()
	case slices.ContainsFunc(c.Env, hasNUL) && runtime.GOOS != "plan9":
		return errors.New("exec: environment variable contains NUL")
	}
	files, err := c.streams.connect(c.Stdin, c.Stdout, c.Stderr)
	if err != nil {
		return err
	}
	c.streams.noteFiles(c.ExtraFiles...)
	attr := &os.ProcAttr{Dir: c.Dir, Env: c.Environ(), Files: append(files, c.ExtraFiles...), Sys: c.SysProcAttr}
	c.Process, err = c.startProcess(path, attr)
	return err
}

func (c *Cmd) argv() []string {
	if len(c.Args) == 0 {
		return []string{c.Path}
	}
	return c.Args
}

// Wait is [os/exec.Cmd.Wait], and returns once the whole tree is over.
//
// If the command succeeded, but a process that held its output had to be stopped,
// the error is [ErrWaitDelay]. Members that could not be killed, and the failures
// that Options ask for, are joined to the error.
func (c *Cmd) Wait() error {
	switch {
	case c.Process == nil:
		return errors.New("exec: not started")
	case c.ProcessState != nil:
		return errors.New("exec: Wait was already called")
	}
	state, err := c.Process.Wait()
	if c.ProcessState = state; err == nil && !state.Success() {
		err = &ExitError{ProcessState: state}
	}
	if c.origin != nil {
		c.origin.ProcessState = state
	}
	if c.stopWatching != nil {
		err = firstError(err, c.stopWatching())
	}
	tree := c.Process.tree()
	if tree == nil || state == nil {
		return firstError(err, c.streams.wait(c.WaitDelay))
	}

	c.streams.finish()
	err = firstError(err, c.streams.wait(c.WaitDelay))
	if err == nil && tree.cutOutput.Load() {
		err = ErrWaitDelay
	}
	if trouble := tree.trouble(); trouble != nil {
		return errors.Join(trouble, err)
	}
	return err
}

// firstError is cmp.Or, for errors whose types may not be comparable.
func firstError(first, second error) error {
	if first != nil {
		return first
	}
	return second
}
