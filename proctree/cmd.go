package proctree

import (
	"context"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/stream"
)

// ErrNotStarted is returned by the methods that need a tree, before Start.
var ErrNotStarted = engine.ErrNotStarted

// handle holds a Cmd's tree, for this package and its siblings.
type handle = engine.Handle

// A Starter is a [*Cmd], or a *Cmd of this module's package exec. Packages pty and ready take either.
type Starter interface {
	Start() error
	Wait() error
	engine.Holder
}

// A Cmd is a command and, once started, its process tree. It is a near drop-in
// for [os/exec.Cmd], and like it runs only once.
//
// Set the fields and ask for pipes before Start. The methods that control or
// observe the tree are safe for concurrent use, also with Start.
type Cmd struct {
	// Path names the program. Start looks a bare name up in the child's PATH,
	// and takes a relative path as relative to Dir.
	Path string

	// Args is the command line, beginning with argv[0]. Empty means {Path}.
	Args []string

	// Env is the environment, as NAME=value; of equal names the last wins. Nil
	// is the host's, or with a Windows SysProcAttr.Token that user's default.
	// Without a PATH of its own, lookup uses the host's.
	Env []string

	// Dir is the working directory. Empty is the host's.
	Dir string

	// Stdin is the root's standard input: the null device if nil, the file
	// itself if an *os.File, and otherwise a pipe that a goroutine feeds. Wait
	// does not wait for a Read that is still blocked when the tree is over.
	Stdin io.Reader

	// Stdout and Stderr are the root's output, connected like Stdin. Wait waits
	// until all that the tree wrote is delivered, however slowly. If they are
	// the same comparable writer, one goroutine writes to it, in order.
	Stdout, Stderr io.Writer

	// ExtraFiles become descriptors 3 and up. Windows does not support them.
	ExtraFiles []*os.File

	// SysProcAttr holds attributes for the root. It is not modified. A driver
	// that cannot honour it is passed over.
	SysProcAttr *syscall.SysProcAttr

	Options

	handle
	ctx    context.Context // from CommandContext, or nil
	stderr *stream.Excerpt // collected for Output's error, or nil

	// Every call gets the same values.
	errOnce, resultOnce sync.Once
	err                 error
	result              *Result
}

func (c *Cmd) tree() *engine.Tree { return engine.Of(&c.handle) }

// Command returns a Cmd that runs the named program with the given arguments.
func Command(name string, arg ...string) *Cmd {
	return &Cmd{Path: name, Args: append([]string{name}, arg...)}
}

// CommandContext is like [Command], but the end of ctx stops the tree, with its
// full Grace.
func CommandContext(ctx context.Context, name string, arg ...string) *Cmd {
	if ctx == nil {
		panic("proctree: nil Context")
	}
	c := Command(name, arg...)
	c.ctx = ctx
	return c
}

// String returns the command line for people to read. It is no input for a
// shell.
func (c *Cmd) String() string {
	return printable.Command(append([]string{c.Path}, c.argv()[1:]...))
}

// Start starts the tree and returns without waiting for it. If it fails,
// nothing is left running and the Cmd's pipes are closed.
//
// A missing program gives an error that matches [os/exec.ErrNotFound], and any
// program that cannot be run an [*os/exec.Error], with an [*io/fs.PathError]
// inside if a file is to blame. If no driver can serve, the error matches
// [driver.ErrUnavailable] and gives each one's reason.
func (c *Cmd) Start() error {
	err := c.start()
	if err == nil {
		go c.tree().Supervise()
	}
	return err
}

func (c *Cmd) start() error {
	ctx := c.ctx
	if ctx == nil {
		ctx = context.Background()
	}
	return c.tree().Start(ctx, engine.Plan{Options: engine.Options(c.Options)}, c.resolve)
}

// Run starts the tree and waits for it.
func (c *Cmd) Run() error {
	switch err := c.start(); {
	case err != nil:
		return err
	case c.HoldLeftovers:
		go c.tree().Supervise()
	default:
		c.tree().Supervise() // saves waking a goroutine twice
	}
	return c.Wait()
}

// Wait waits until the tree is over and its output delivered. Every call gives
// the same answer, and none is needed to release resources.
//
// A root that failed gives an [*ExitError]. If the context ended the tree, the
// error also matches the context's. Survivors are named in the error. Leftovers
// are listed in [Cmd.Result], and are an error only under FailOnLeftovers. Under
// HoldLeftovers, Wait does not wait for them.
func (c *Cmd) Wait() error {
	answer, err := c.tree().Wait()
	if err != nil {
		return err
	}
	c.errOnce.Do(func() { c.err = c.errorOf(answer) })
	return c.err
}

// WaitRoot waits for the root alone, without Settle, and for the root's output
// only under HoldLeftovers. The end of ctx ends the wait and nothing else.
func (c *Cmd) WaitRoot(ctx context.Context) (Exit, error) {
	exit, err := c.tree().WaitRoot(ctx)
	if err == nil {
		c.tree().NoteExitSeen()
	}
	return exit, err
}

// Done returns a channel that is closed when the tree is over and its output
// delivered, or Start has failed. It may be called before Start.
func (c *Cmd) Done() <-chan struct{} { return c.tree().Done() }

// Result returns the record of the tree. It is nil until Done is closed, and
// stays nil if Start failed. Callers share it, and must not change it.
func (c *Cmd) Result() *Result {
	r := c.tree().Result()
	if r == nil {
		return nil
	}
	c.resultOnce.Do(func() { c.result = newResult(r) })
	return c.result
}

// Pid returns the root's id, or 0 if it was not started. The id is for display:
// after the root's exit it may belong to another process.
func (c *Cmd) Pid() int { return c.tree().Pid() }
