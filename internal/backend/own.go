package backend

import (
	"context"

	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Own is what each of our backends is: the contract with its usual optional parts, and the few
// things that the engine cannot ask of a backend from elsewhere.
type Own interface {
	driver.Backend
	driver.Lister
	driver.EmptyWaiter
	driver.Signaler
	driver.Suspender
	driver.Meter
	driver.Releaser
	driver.Sparer
	statusReporter

	// LeaveRoot, called before Start, leaves it to the caller to reap the root. It reports
	// false if the root will not be the host's own child.
	LeaveRoot() bool

	// SetFate changes what the end of the host does to the tree, before Start or after.
	SetFate(stop.Fate)

	// SetSole is called before Start. Nil vouches for nothing.
	SetSole(*Sole)

	// CheckLimits reports a limit that the system no longer enforces.
	CheckLimits() error
}

// Sole is a host's word that it starts nothing else during Start, nor later in its own process
// group. What the root inherits from it then tells of the tree alone.
type Sole struct {
	Idle int // a process in that group that never forks, or 0
}

// An Adopter can hold a tree whose root other code starts, waits for and reaps. Prepare and Adopt
// take the place of Start, on either side of that start.
type Adopter interface {
	Own
	driver.Reviser

	// Prepare returns spec with the Env and SysProcAttr that the root must have.
	Prepare(ctx context.Context, spec *driver.Spec) (*driver.Spec, error)

	// Adopt takes up the root, which nobody has waited for yet. If it fails, the caller kills the root.
	Adopt(pid int) error
}
