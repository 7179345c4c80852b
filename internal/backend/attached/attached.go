// Package attached is the backend of a tree that was already running. Nothing was
// set up to hold such a tree, so a process is a member only on proof of descent.
package attached

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Why a tree may be looked at, but not signalled.
var (
	errSystem   = refusal("it is the system's own")
	errSelf     = refusal("it is this very process")
	errAncestor = refusal("this process descends from it")
	errForeign  = refusal("it belongs to another user")
)

type refusal string

func (r refusal) Error() string      { return string(r) }
func (refusal) Is(target error) bool { return target == os.ErrPermission }

// A Describer gives a process's name and start, or zeros.
type Describer func(pid int) (name string, started time.Time)

var _ interface {
	driver.Backend
	driver.Lister
	driver.EmptyWaiter
	driver.Signaler
} = (*Tree)(nil)

// Start implements [driver.Backend]. The tree has started already.
func (*Tree) Start(context.Context, *driver.Spec) (int, error) { return 0, backend.ErrUsed }

// Wait implements [driver.Backend]. Only the root's parent can learn its exit.
func (*Tree) Wait(context.Context) (driver.Exit, error) { return driver.Exit{}, errors.ErrUnsupported }

// SignalRoot implements [driver.Signaler]. Nothing needs it.
func (*Tree) SignalRoot(os.Signal) error { return errors.ErrUnsupported }

// isHostName reports whether a program of this name is known to use this library:
// the command, or the very program that asks. Only such a process is trusted to
// have made the marks that its children have and it lacks. In any other they may
// merely be unreadable, and belong to a tree around it.
func isHostName(name string) bool {
	const kernelName = 15 // Unix keeps no more of a name
	own := ownName()
	return strings.TrimSuffix(name, ".exe") == "proctree" || name == own || len(name) >= kernelName && strings.HasPrefix(own, name)
}

var ownName = sync.OnceValue(func() string {
	path, _ := os.Executable()
	return filepath.Base(path)
})
