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
	ending   *ending // nil unless End has been called
}

// An ending is the furthest that the guard has been told to go with a tree, and its answers.
type ending struct {
	helper.End
	empty, removed chan struct{}
}

var errNoHelper = errors.New("NoHelper is set")

// Policy returns how a helper ends a tree that has cfg, and sig as its request.
func Policy(cfg driver.Config, sig syscall.Signal) helper.Policy {
	request := members.Policy{Signal: sig, Grace: cfg.Grace, RootFirst: cfg.RootFirst}
	return helper.Policy{Linger: cfg.Linger, Request: request, Keep: backend.Keep(cfg)}
}

// OpenGuard does not wait. It fails only if cfg requires a guard that this host
// cannot have.
func OpenGuard(cfg driver.Config, sig syscall.Signal) (*Guard, error) {
	g := &Guard{cfg: cfg, watch: helper.Watch{Policy: Policy(cfg, sig)}}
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
			host.numbered++
			g.watching, g.watch.Tree, host.trees[host.numbered] = true, host.numbered, g
		}
		host.attend(g.watch.Tree)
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

// Update implements [Keeper], after Set. change runs under a lock.
func (g *Guard) Update(change func(*helper.Watch)) {
	host.mu.Lock()
	defer host.mu.Unlock()
	if g.watching {
		host.attend(g.watch.Tree)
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
		host.neglect(g.watch.Tree)
	}
}

// Close tells the guard to forget the tree.
func (g *Guard) Close() {
	host.mu.Lock()
	defer host.mu.Unlock()
	if g.watching {
		g.watching = false
		delete(host.trees, g.watch.Tree)
		host.neglect(g.watch.Tree)
		if host.process != nil {
			host.tell(&helper.Forget{Tree: g.watch.Tree})
		}
	}
}

// End implements [Keeper].
func (g *Guard) End(ctx context.Context, order helper.End) error {
	answer, process := g.order(order)
	if answer == nil {
		return errors.New("the tree has no guard")
	}
	if process != nil {
		process.Wake()
	}
	return wait.For(ctx, answer)
}

func (g *Guard) order(order helper.End) (answer <-chan struct{}, guard *Process) {
	host.mu.Lock()
	defer host.mu.Unlock()
	if !g.watching {
		return nil, nil
	}
	if g.ending == nil {
		g.ending = &ending{order, make(chan struct{}), make(chan struct{})}
	}
	e := g.ending
	e.Tree, e.Wait, e.Grace, e.Remove = g.watch.Tree, min(e.Wait, order.Wait), min(e.Grace, order.Grace), e.Remove || order.Remove
	host.attend(e.Tree)
	if host.tell(&e.End); order.Remove {
		return e.removed, host.process
	}
	return e.empty, host.process
}

// hear takes an answer, under the connection's lock.
func (g *Guard) hear(ended helper.Ended) {
	if !wait.Closed(g.ending.empty) {
		close(g.ending.empty)
	}
	if ended.Removed && !wait.Closed(g.ending.removed) {
		close(g.ending.removed)
	}
}

// Handover is for a tree that is starting now.
func (g *Guard) Handover() Handover {
	if !g.Active() {
		return NewHandover(nil)
	}
	return NewHandover(g)
}
