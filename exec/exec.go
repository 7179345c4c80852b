package exec

import (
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

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/engine/lookup"
	"github.com/goproctree/go-proctree/internal/stream"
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

// handle holds a Cmd's streams and tree, for this package and its siblings.
type handle = engine.LazyHandle

// A Cmd is [os/exec.Cmd] for a process tree. Its fields mean what they do there.
type Cmd struct {
	Path string
	Args []string
	Env  []string
	Dir  string

	// Stdin is as in os/exec, but Wait does not wait for a blocked Read whose bytes
	// no process could take.
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer

	ExtraFiles  []*os.File
	SysProcAttr *syscall.SysProcAttr

	Process      *Process         // set by Start
	ProcessState *os.ProcessState // set by Wait
	Err          error            // from the lookup of Path, for Start to return

	// Cancel is called when the context ends, until Wait has returned. The one that
	// CommandContext sets kills the whole tree. After any other, the members get
	// WaitDelay, or else Options.Grace, and are then killed. They get no other signal,
	// and Wait waits for them.
	Cancel func() error

	// WaitDelay is the time between the context's end and a kill of the tree. It also
	// bounds the wait for a leftover that holds the output, which is then killed.
	WaitDelay time.Duration

	// Options say how the tree is held and ended.
	//
	//   - Settle, FailOnLeftovers, IdleTimeout, Limits and Cleanup each make Wait see
	//     the whole tree to its end. Leftovers get Settle to finish, or WaitDelay if
	//     that is set and they hold the output, and are then stopped.
	//   - KeepLeftovers spares those leftovers, and one that outlasts WaitDelay.
	//   - Without Drivers, reaper is used only if Require has Contained.
	//   - A zero Linger is one second, or ten if Ctrl-C may have reached the command.
	//   - Foreground is always on, and HoldLeftovers is refused.
	Options proctree.Options

	handle
	ctx          context.Context
	origin       *osexec.Cmd  // what From converted
	started      int32        // atomic; of a plain type so that go vet lets a Cmd be copied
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
	if err := c.launch(); err != nil {
		return err
	}
	c.Process.tree().superviseForWait()
	return c.Wait()
}

// Start is [os/exec.Cmd.Start]. If the calling program dies while the command runs or
// its output is being read, the tree is ended, unless it is released or detached.
func (c *Cmd) Start() error {
	err := c.launch()
	if tree := c.Process.tree(); err == nil && tree != nil {
		go tree.supervise()
	}
	return err
}

// launch is Start, but leaves it to its caller to have the tree supervised.
func (c *Cmd) launch() error {
	if atomic.SwapInt32(&c.started, 1) != 0 {
		return errors.New("exec: already started")
	}
	if err := c.start(); err != nil {
		c.pipes().Abort()
		return err
	}
	if c.origin != nil {
		c.origin.Process = c.Process.root() // for its Cancel
	}
	c.pipes().Start() // only now, as a writer may use Process
	if c.cancellable() {
		c.stopWatching = c.watchContext()
	}
	return nil
}

func (c *Cmd) pipes() *stream.Set { return &engine.Of(&c.handle).Streams }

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
	case slices.ContainsFunc(c.Env, lookup.HasNUL) && runtime.GOOS != "plan9":
		return errors.New("exec: environment variable contains NUL")
	}
	c.pipes().Watched, c.pipes().Direct = c.Options.IdleTimeout > 0, true
	stdin := c.Stdin
	if _, ours := stdin.(*stream.Reader); ours { // copied like any other reader, as leftovers may go on reading
		stdin = struct{ io.Reader }{stdin}
	}
	files, err := c.pipes().Connect(stdin, c.Stdout, c.Stderr)
	if err != nil {
		return err
	}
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

// Wait is [os/exec.Cmd.Wait]. What a command that exits by itself leaves behind is
// let go as Wait returns.
//
// If the command succeeded, but a process that held its output had to be ended or
// cut off, the error is [ErrWaitDelay]. Output that only waits for a slow Stdout is
// delivered. Members that could not be killed, and the failures that Options ask for,
// are joined to the error.
func (c *Cmd) Wait() error {
	switch {
	case c.Process == nil:
		return errors.New("exec: not started")
	case c.ProcessState != nil:
		return errors.New("exec: Wait was already called")
	}
	// A tree is held, and its root's pid reserved, until the output has ended.
	tree := c.Process.tree()
	holding := tree != nil && !tree.traced && !tree.released.Load() && tree.awaitRoot()
	cut := holding && tree.awaitOutput()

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
	if !holding {
		cut = c.pipes().Await(context.Background(), c.WaitDelay)
	}
	err = firstError(err, c.pipes().Drain(context.Background()))
	c.pipes().CloseAdopted()
	if err == nil && (cut || tree != nil && tree.cutOutput.Load()) {
		err = ErrWaitDelay
	}
	if trouble := tree.trouble(); state != nil && trouble != nil {
		return errors.Join(err, trouble)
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
