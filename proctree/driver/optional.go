package driver

import (
	"context"
	"os"
)

// A Lister is a Backend that can list its tree. Without it, leftovers and
// survivors go unnamed.
type Lister interface {
	// Members returns the ids of the living members, in any order.
	Members() ([]int, error)
}

// An EmptyWaiter is a Backend that can wait for its tree to end unprompted.
// Without it, members get no time to settle after the root's exit.
type EmptyWaiter interface {
	// WaitEmpty returns nil once no member is alive. It looks at the tree
	// before it looks at ctx, so an ended context makes it a test.
	WaitEmpty(ctx context.Context) error
}

// A Signaler is a Backend that can send signals. A signal that the system
// cannot deliver gives an error that matches [errors.ErrUnsupported].
type Signaler interface {
	// Signal sends sig to every living member, once.
	Signal(sig os.Signal) error

	// SignalRoot sends sig to the root, never to a later owner of its id. It
	// returns [os.ErrProcessDone] if the root has exited.
	SignalRoot(sig os.Signal) error
}

// A Suspender is a Backend that can pause its tree. Terminate and Kill work on
// a suspended tree.
type Suspender interface {
	// Suspend returns nil once no member can run. It does not nest.
	Suspend(ctx context.Context) error

	// Resume lets every member run again.
	Resume() error
}

// A Meter is a Backend that measures its tree.
type Meter interface {
	// Usage returns what the tree has consumed so far. It works until Close.
	Usage() (Usage, error)
}

// A LimitReporter is a Backend that enforces [Limits].
type LimitReporter interface {
	// LimitHit returns the limit that the tree ran into, or "". If it ran into
	// both, that is LimitMemory. It works until Close.
	LimitHit() Limit
}

// A Releaser is a Backend that can let go of its tree.
type Releaser interface {
	// Release lets the members outlive Close and the host, and resumes them if
	// they are suspended. If it fails, Close still kills what it can. A root that
	// is still running is let go too, and Wait may then never learn its exit.
	Release() error
}

// A Sparer is a Backend that honours [Config.Keep]. What it spares is no member: it is not
// listed, signalled or waited for, and it outlives Close and the host.
type Sparer interface {
	// Spared returns the ids of the programs that it has found and spared, without
	// what they started. It works until Close.
	Spared() []int
}

// A Reviser is a Backend whose guarantees depend on the Spec. Its Start refuses
// to fall below [Config.Require].
type Reviser interface {
	// Guarantees returns, after Start, those that hold in place of Open's.
	Guarantees() Guarantees
}
