package mcpstdio

import (
	"cmp"
	"context"
	"fmt"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// A restart is the one start that all who ask for it meanwhile share.
type restart struct {
	done      chan struct{}
	err       error
	abandoned bool // it failed because its first caller's context ended
}

// Restart closes one server as [Group.Stop] does, and has it started again with
// no delay. A supervised server's function is called with the new Conn once it
// has returned; for any other server, [Group.Conns] has the new Conn. Calls that
// overlap share one restart.
//
// Restart also revives a server that has failed or was stopped, unless it was
// run by a call of [Group.Supervise], which is then over.
func (g *Group) Restart(ctx context.Context, name string) error { return g.restart(ctx, name, nil) }

// Ensure returns the Conn of a server that is running or asleep. It waits for one that is
// starting or restarting, and revives any other as [Group.Restart] does. However many
// goroutines call it, the server is started once. If that start fails at once, each gets the error.
func (g *Group) Ensure(ctx context.Context, name string) (*Conn, error) {
	for revived := false; ; {
		changed := g.news.next()
		m, err := g.find(name)
		if err != nil {
			return nil, err
		}
		conn, status := m.latest(), m.status()
		switch {
		case conn != nil && m.wanted.Err() == nil && conn.usable():
			return conn, nil
		case status.State != Failed && status.State != Stopped:
			if err := wait.For(ctx, changed); err != nil {
				return nil, err
			}
		case revived && status.State == Failed:
			return nil, cmp.Or(status.Err, ErrStopped)
		default:
			if err := g.restart(ctx, name, m); err != nil {
				return nil, err
			}
			revived = true
		}
	}
}

// restart joins the restart that is under way, or begins one. If only is not nil, it
// begins one only while that member has the name.
func (g *Group) restart(ctx context.Context, name string, only *member) error {
	for {
		g.mu.Lock()
		old, err := g.findLocked(name)
		r := g.restarts[name]
		begin := err == nil && r == nil && (only == nil || only == old)
		if begin {
			r = &restart{done: make(chan struct{})}
			if g.restarts == nil {
				g.restarts = map[string]*restart{}
			}
			g.restarts[name] = r
		}
		g.mu.Unlock()

		switch {
		case err != nil, r == nil:
			return err
		case begin:
			r.err = g.replace(ctx, old)
			r.abandoned = r.err != nil && ctx.Err() != nil
			g.mu.Lock()
			delete(g.restarts, name)
			g.mu.Unlock()
			close(r.done)
			return r.err
		case wait.For(ctx, r.done) != nil:
			return ctx.Err()
		case !r.abandoned:
			return r.err
		}
	}
}

// replace gives old's name a new run.
func (g *Group) replace(ctx context.Context, old *member) error {
	if old.supervised() {
		return old.interrupt(ctx)
	}
	if old.policy != nil && !old.policy.applied {
		return fmt.Errorf("mcpstdio: the server %q is no longer supervised", old.name)
	}
	if err := old.retire(ctx); err != nil {
		return err
	}
	last := old.status()
	m := g.newMember(old.name, old.server, old.policy)
	m.restarts, m.err = last.Restarts+1, last.Err

	g.mu.Lock()
	err := ErrStopped
	if !old.outdated {
		err = g.addLocked(m)
	}
	g.mu.Unlock()
	if err != nil {
		return err
	}
	return m.launch(ctx)
}
