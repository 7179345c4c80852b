// Package driver is the contract between package proctree and its backends.
// Import it to write a backend, and check the backend with package
// conformance.
//
// The host is the program that imports the library, the root is the process it
// starts, and the members are the root and all its descendants. A zombie counts
// as dead; a process with any live thread counts as alive.
package driver

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// ErrUnavailable marks the reason why a driver cannot serve this tree on this
// machine. When Open, or a Start that ran nothing, returns an error that
// matches it, the next driver is tried.
var ErrUnavailable = errors.New("unavailable")

// A Driver makes Backends of one kind.
type Driver interface {
	// Name is the name of the driver's package.
	Name() string

	// Open returns a Backend for one tree and says what it guarantees there.
	// Whatever cfg asks for is honoured or refused with [ErrUnavailable],
	// never dropped.
	Open(cfg Config) (Backend, Guarantees, error)
}

// A Backend holds one tree, once. Its caller always closes it, even if Start
// failed or was never called.
//
// Once Start has returned, all methods are safe for concurrent use. Without a
// successful Start, Wait fails, and Terminate and Kill have nothing to do. A
// method whose context ends first returns an error that matches ctx.Err().
type Backend interface {
	// Start starts the root, which is inside the tree before its first
	// instruction. ctx bounds starting only. Start neither changes nor keeps
	// spec, and leaves its files open. A second call fails.
	Start(ctx context.Context, spec *Spec) (pid int, err error)

	// Wait returns the root's exit, whether or not other members remain. It
	// gives the same answer every time, also after Close, and an exit that is
	// already known even if ctx has ended.
	Wait(ctx context.Context) (Exit, error)

	// Terminate asks every member, stopped ones included, to exit, and returns
	// nil once none is alive. It may ask some last. It never forces them: with no
	// gentle request to send, it returns [errors.ErrUnsupported].
	Terminate(ctx context.Context) error

	// Kill forces every member to exit and returns nil once none is alive. It
	// sends the kill even if ctx has already ended.
	Kill(ctx context.Context) error

	// Close kills what is left, waits a bounded time for it to go, and releases
	// everything. Later calls do nothing.
	Close() error
}

// Guarantees are the parts of the promise that a backend keeps.
type Guarantees struct {
	Graceful     bool // Terminate delivers a request that members can handle
	Tracked      bool // a member that leaves the group is found if it keeps its parent or a readable environment
	Contained    bool // the kernel keeps every descendant a member; implies Tracked
	DiesWithHost bool // the host's death, however sudden, ends the members
}

// Config is what a tree asks of its backend. The zero value is valid.
type Config struct {
	// Require is what the caller will insist on. A driver need not check it,
	// but may, to refuse with a more precise reason than the caller could give.
	Require Guarantees

	// StopSignal is Terminate's request. Nil is SIGTERM.
	StopSignal os.Signal

	// Grace is the time between the request and the kill when the backend ends
	// the tree by itself, after the host's death. Zero is none.
	Grace time.Duration

	// Linger is how long members get to exit unasked after the host's death,
	// before the request. Zero is no time.
	Linger time.Duration

	// RootFirst makes Terminate ask the root, then each other member once its
	// parent has gone, and at half of Grace all that remain.
	RootFirst bool

	// Keep names programs that a [Sparer] spares, besides the user's own. Under KeepNothing
	// it spares none.
	Keep        []string
	KeepNothing bool

	// Foreground keeps the tree in the host's terminal job. Otherwise the tree
	// has no controlling terminal.
	Foreground bool

	// NoHelper forbids starting any process but the root.
	NoHelper bool

	// Limits are in force before the root's first instruction. A backend that
	// accepts any is a [LimitReporter].
	Limits Limits

	// Logger, if not nil, is told why a guarantee is missing.
	Logger Logger
}

// Spec is a resolved command.
type Spec struct {
	Path string   // the absolute path of the program
	Args []string // the command line, beginning with argv[0]
	Env  []string // the whole environment, without duplicates; nil is an empty one
	Dir  string   // the working directory; empty is the host's

	// Files become the root's descriptors 0, 1, 2 and so on. The first three
	// are present and not nil; a later nil leaves that descriptor closed.
	Files []*os.File

	// SysProcAttr, if not nil, is honoured or refused with [ErrUnavailable].
	SysProcAttr *syscall.SysProcAttr
}

// A Logger takes a message followed by alternating keys and values. The loggers
// of log/slog and hclog both fit.
type Logger interface {
	Debug(msg string, args ...any)
	Info(msg string, args ...any)
	Warn(msg string, args ...any)
	Error(msg string, args ...any)
}
