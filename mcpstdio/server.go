package mcpstdio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/container"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/proctree"
)

const defaultMaxMessage = 64 << 20

// A Server says how to run an MCP server. Only Command is required.
type Server struct {
	// Command is looked up in the server's own PATH, and relative to Dir.
	Command string
	Args    []string

	// Env always wins over what is inherited. Names ignore case on Windows.
	Env map[string]string

	// Dir is the working directory. Empty is the host's.
	Dir string

	// Inherit names the host's variables that the server gets besides a few
	// harmless ones such as PATH and HOME. A trailing * matches any rest, so
	// "*" is all of them. A value that begins with "()" is a shell function and
	// is never inherited. See also [ProxyNames] and [Server.Withheld].
	Inherit []string

	// Stderr gets the server's standard error. Nil is the host's. In a [Group],
	// each line begins with "[NAME] " if the writer is the host's or is also
	// another server's.
	//
	// It is written from another goroutine, until Close returns. A writer that
	// blocks stalls nothing: once it is a megabyte behind, output is dropped and
	// a line says how much, and Close leaves it to finish by itself after 500 ms.
	Stderr io.Writer

	// Stray gets the lines of standard output that are not JSON-RPC messages,
	// on the same terms as Stderr. Nil sends them to Stderr. If the two are the
	// same comparable writer, one goroutine writes to it. Where a message
	// follows other text on a line, only that text is stray.
	Stray io.Writer

	// Strict makes the first stray text end the connection with a [StrayError].
	Strict bool

	// ExitWait is the time that the server has to exit after its stdin closes,
	// before its tree is stopped. Zero is 10 s, and negative is none. Unless
	// Linger is set, it has as long when the host dies, except on Windows.
	ExitWait time.Duration

	// MaxMessage caps a line of standard output, in bytes, without its line
	// ending. A longer one ends the connection with a [TooLargeError]. Zero is
	// 64 MiB.
	MaxMessage int

	// KeepContainer leaves alone the container of a Command that is "docker run"
	// or the like. Otherwise it ends with the server, by [container.Tie].
	KeepContainer bool

	// OnDemand, if not nil, puts off the server's start until a request needs it.
	OnDemand *OnDemand

	proctree.Options
}

// Start starts a server. ctx bounds starting only: the server then runs until
// it exits or the Conn is closed. Start does not wait for the server to be
// ready, which is what the protocol's handshake is for.
//
// It fails as [proctree.Cmd.Start] does. For example, the error for a missing
// command matches [os/exec.ErrNotFound]. Under OnDemand it starts nothing yet, so
// such an error comes later, as the answer to a request.
func Start(ctx context.Context, s Server) (*Conn, error) {
	return connect(ctx, s, nil, func(State, error) {})
}

// connect is Start, with a label for the lines that go to Stderr. A server on demand tells
// changed of each new state of its copies, and of any failure.
func connect(ctx context.Context, s Server, l *label, changed func(State, error)) (*Conn, error) {
	if err := cmp.Or(ctx.Err(), s.validate()); err != nil {
		return nil, fmt.Errorf("mcpstdio: %w", err)
	}
	s.ExitWait = max(cmp.Or(s.ExitWait, defaultExitWait), 0)
	s.Linger = cmp.Or(s.Linger, s.ExitWait)
	if s.OnDemand != nil {
		d := newDemand(ctx, s.clone(), l, changed)
		return &Conn{link: d, open: d.open, done: d.Done(), released: d.Done()}, nil
	}
	r, err := start(ctx, s, l)
	if err != nil {
		return nil, fmt.Errorf("mcpstdio: %w", err)
	}
	return &Conn{link: r, open: r.open, done: r.cmd.Done(), released: r.released}, nil
}

func start(ctx context.Context, s Server, l *label) (*run, error) {
	stdout, stdoutEnd, err := stream.Pipe()
	if err != nil {
		return nil, fmt.Errorf("making a pipe for stdout: %w", err)
	}
	defer stdoutEnd.Close()

	logs := newRelay(cmp.Or[io.Writer](s.Stderr, os.Stderr))
	stderr, err := newStderrPipe(&labeler{label: l, dst: logs})
	if err != nil {
		_ = stdout.Close()
		return nil, fmt.Errorf("making a pipe for stderr: %w", err)
	}

	cmd, stdin, err := s.launch(ctx, stdoutEnd, stderr.writeEnd)
	if err != nil {
		_ = stdout.Close()
		stderr.finish()
		return nil, err
	}

	c := &run{
		cmd:        cmd,
		path:       cmd.Path,
		exitWait:   s.ExitWait,
		strict:     s.Strict,
		stdin:      withDeadlines(stdin),
		stdout:     stdout,
		stderr:     stderr,
		logs:       logs,
		strayLines: &labeler{label: l, dst: logs},
		lines:      lineReader{src: stdout, limit: cmp.Or(s.MaxMessage, defaultMaxMessage)},
		writing:    make(chan struct{}, 1),
		ended:      make(chan struct{}),
		released:   make(chan struct{}),
	}
	if path, err := cmd.LookPath(); err == nil {
		c.path = path
	}
	if s.Stray != nil && !stream.SameWriter(s.Stray, logs.dst) {
		c.strayLines = &labeler{dst: newRelay(s.Stray)}
	}
	c.open, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	go c.watch()
	return c, nil
}

func (s Server) validate() error {
	switch {
	case s.Command == "":
		return errors.New("the server has no Command")
	case s.MaxMessage < 0:
		return fmt.Errorf("MaxMessage is negative: %d", s.MaxMessage)
	case s.OnDemand != nil && s.OnDemand.Idle < 0:
		return fmt.Errorf("OnDemand.Idle is negative: %v", s.OnDemand.Idle)
	}
	return s.validateEnvironment()
}

// clone is for a Server that is kept, whose caller may change it in place.
func (s Server) clone() Server {
	s.Args, s.Env, s.Inherit = slices.Clone(s.Args), maps.Clone(s.Env), slices.Clone(s.Inherit)
	if s.OnDemand != nil {
		s.OnDemand = new(*s.OnDemand)
	}
	return s
}

// launch starts the server's tree, or leaves nothing running.
func (s Server) launch(ctx context.Context, stdout, stderr *os.File) (*proctree.Cmd, io.WriteCloser, error) {
	// The end of a Cmd's context stops its tree at any time, so the Cmd's
	// follows ctx only until the start is over.
	starting, abort := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, abort)
	defer detach()

	cmd := proctree.CommandContext(starting, s.Command, s.Args...)
	cmd.Env = s.environment(os.Environ())
	cmd.Dir = s.Dir
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.SysProcAttr = sysProcAttr(s.Foreground)
	cmd.Options = s.Options
	if !s.KeepContainer {
		container.Tie(cmd)
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	err = cmd.Start()
	if !detach() {
		err = errors.Join(ctx.Err(), ignoreNotStarted(cmd.Kill()))
		<-cmd.Done()
	}
	if err != nil {
		_ = stdin.Close()
		return nil, nil, err
	}
	return cmd, stdin, nil
}

func ignoreNotStarted(err error) error {
	if errors.Is(err, proctree.ErrNotStarted) {
		return nil
	}
	return err
}
