//go:build unix

package helperctl

import (
	"context"
	"errors"
	"syscall"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A Guard is one tree's line to the host's guard process. The methods of one
// that is not [Guard.Active] do nothing.
type Guard struct {
	cfg    driver.Config
	absent error // why the tree is unguarded

	// The connection's lock covers these.
	watch    helper.Watch
	watching bool
	answer   chan struct{} // closed when the guard has carried out watch.Action
}

var errNoHelper = errors.New("NoHelper is set")

// Ladder returns how the helpers end a tree that has cfg and the request stop.
func Ladder(cfg driver.Config, stop syscall.Signal) helper.Ladder {
	policy := members.Policy{Signal: stop, Grace: cfg.Grace, RootFirst: cfg.RootFirst}
	return helper.Ladder{Linger: cfg.Linger, Policy: policy, Keep: backend.Keep(cfg)}
}

// OpenGuard does not wait. It fails only if cfg requires a guard that this host
// cannot have.
func OpenGuard(cfg driver.Config, stop syscall.Signal) (*Guard, error) {
	g := &Guard{cfg: cfg, watch: helper.Watch{Ladder: Ladder(cfg, stop)}}
	if cfg.NoHelper {
		g.absent = errNoHelper
		return g, nil
	}
	if guardID().Pid != 0 {
		return g, nil
	}
	return g, g.forgo(Check())
}

// forgo goes on without a guard if there is a reason, unless that is a passing
// one or the guard is required.
func (g *Guard) forgo(reason error) error {
	switch {
	case reason == nil, backend.Shortage(reason), errors.Is(reason, ErrFailed):
		return reason
	case g.cfg.Require.DiesWithHost:
		return backend.Unavailable(reason)
	}
	g.absent = reason
	return nil
}

// Active reports whether the tree is guarded. Set can change that.
func (g *Guard) Active() bool { return g.absent == nil }

// Set has describe say where the tree is, and starts the guard if need be. When it
// returns nil, an active guard will know even if the host dies at once.
func (g *Guard) Set(ctx context.Context, describe func(*helper.Watch)) error {
	if g.Active() {
		host.mu.Lock()
		if !g.watching {
			g.watching = true
			host.add(&g.watch)
		}
		host.attend(&g.watch)
		describe(&g.watch)
		pending := host.tell(&g.watch)
		host.mu.Unlock()
		err := pending.wait(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if err := g.forgo(err); err != nil {
			return err
		}
		g.Close()
	}
	if g.cfg.Logger == nil || g.cfg.NoHelper {
		return nil
	}
	return wait.For(ctx, wait.Go(func() { g.cfg.Logger.Warn("the tree will not end with the host", "reason", g.absent) }))
}

// Update changes what Set has said, and does not wait. change runs under a lock.
func (g *Guard) Update(change func(*helper.Watch)) {
	host.mu.Lock()
	defer host.mu.Unlock()
	if g.watching {
		host.attend(&g.watch)
		change(&g.watch)
		host.tell(&g.watch)
	}
}

// SetFate does not wait. Before Set, it tells the guard nothing yet.
func (g *Guard) SetFate(f stop.Fate) {
	host.mu.Lock()
	defer host.mu.Unlock()
	if g.watch.Fate = f; g.watching {
		host.tell(&g.watch)
	}
}

// Rest says that the tree is over, and only its cgroup is left. The guard still knows
// that, but is not replaced for its sake until the next Update.
func (g *Guard) Rest() {
	host.mu.Lock()
	defer host.mu.Unlock()
	if g.watching {
		host.neglect(&g.watch)
	}
}

// Succeed takes over the slot of a tree that is over. Call Set next, which then replaces
// what the guard knows of that tree.
func (g *Guard) Succeed(last *Guard) {
	host.mu.Lock()
	defer host.mu.Unlock()
	if g.watching, last.watching = last.watching, false; g.watching {
		g.watch.Slot = last.watch.Slot
		host.watches[g.watch.Slot] = &g.watch
	}
}

// Close tells the guard to forget the tree.
func (g *Guard) Close() {
	host.mu.Lock()
	defer host.mu.Unlock()
	if g.watching {
		g.watching = false
		host.remove(&g.watch)
		if host.process != nil {
			host.tell(&helper.Watch{Slot: g.watch.Slot})
		}
	}
}

// Note implements [Agent].
func (g *Guard) Note(progress members.Progress) {
	g.Update(func(w *helper.Watch) { w.Progress = progress })
}

// Do implements [Agent].
func (g *Guard) Do(ctx context.Context, action helper.Action) error {
	var answer chan struct{}
	var process *Process
	g.Update(func(w *helper.Watch) {
		// An empty tree is the answer to every action but the removal.
		if g.answer == nil || action == helper.Dispose {
			host.tickets++
			w.Ticket, g.answer = host.tickets, make(chan struct{})
			host.answers[w.Ticket] = g.answer
		}
		w.Action, answer, process = max(w.Action, action), g.answer, host.process
	})
	if answer == nil {
		return errors.New("the tree has no guard")
	}
	if process != nil {
		process.Wake()
	}
	return wait.For(ctx, answer)
}

// Deputy returns the deputy of a tree that is starting now.
func (g *Guard) Deputy() Deputy {
	if !g.Active() {
		return NewDeputy(nil)
	}
	return NewDeputy(g)
}
