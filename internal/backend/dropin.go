package backend

import (
	"context"

	"github.com/goproctree/go-proctree/internal/early/fate"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A DropIn is package exec's part in the life of a proctree.Cmd. Such a Cmd runs Path
// as it stands, leaves the terminal's modes alone, and lists no leftover that it lets go.
type DropIn interface {
	// Start stands in for b.Start.
	Start(ctx context.Context, b driver.Backend, spec *driver.Spec) (pid int, err error)

	// Supervise stands in for "go supervise()", which sees the tree to its end.
	Supervise(supervise func())

	// Settle stands in for the wait of Options.Settle. ctx ends when the tree is stopped
	// or released. working reports whether the leftovers are to have longer.
	Settle(ctx context.Context, exit driver.Exit, working func() bool) Settled
}

// Settled is what became of a tree whose root has exited.
type Settled int

// The ways in which a tree settles.
const (
	Emptied   Settled = iota
	Remaining         // leftovers are to be stopped, or kept, as Options say
	LetGo             // whatever remains is to be released
)

type dropInKey struct{}

// ContextOf returns the context from which to make the Cmd that d has a part in.
func ContextOf(d DropIn) context.Context {
	return context.WithValue(context.Background(), dropInKey{}, d)
}

// DropInOf undoes [ContextOf]. It returns nil for any other context.
func DropInOf(ctx context.Context) DropIn {
	d, _ := ctx.Value(dropInKey{}).(DropIn)
	return d
}

// A Parent is a backend whose root is the host's own child.
type Parent interface {
	// LeaveRoot, called before Start, leaves it to the caller to reap the root.
	LeaveRoot()
}

// A Fated backend can change what the end of the host does to its tree.
type Fated interface {
	// SetFate may be called before Start, and at any time afterwards.
	SetFate(fate.Fate)
}
