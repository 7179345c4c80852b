package mcpstdio

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// A restart is shared by all who ask for it meanwhile, and so runs apart from their contexts.
type restart struct {
	kill context.CancelFunc // ends the old server without its waits
	done chan struct{}
	err  error
}

// Restart closes one server as [Group.Stop] does, and has it started again with
// no delay. A supervised server's function is called with the new Conn once it
// has returned; for any other server, [Group.Conns] has the new Conn. Calls that
// overlap share one restart.
//
// Restart also revives a server that has failed or was stopped, unless it was
// run by a call of [Group.Supervise], which is then over.
func (g *Group) Restart(ctx context.Context, name string) error {
	g.mu.Lock()
	m, err := g.findLocked(name)
	if err != nil {
		g.mu.Unlock()
		return err
	}
	r := g.restart(ctx, m)
	g.mu.Unlock()

	defer context.AfterFunc(ctx, r.kill)()
	if <-r.done; errors.Is(r.err, context.Canceled) {
		return cmp.Or(ctx.Err(), r.err)
	}
	return r.err
}

// Ensure returns the Conn of a server that is running or asleep. It waits for one that is
// starting or being replaced, and revives any other as [Group.Restart] does. Callers that
// overlap share one start, and its error. The end of ctx ends the wait, and nothing else.
//
// A server whose Conn was closed by its user, with no failure, may have left the group.
func (g *Group) Ensure(ctx context.Context, name string) (*Conn, error) {
	waited := false // for a start
	for {
		changed := g.news.next()
		g.mu.Lock()
		m, err := g.findLocked(name)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			g.mu.Unlock()
			return nil, err
		}
		conn, status := m.latest(), m.status()
		usable := conn != nil && conn.usable() && m.wanted.Err() == nil && !m.outdated
		over := (status.State == Failed || status.State == Stopped) && !m.outdated
		failed := over && status.State == Failed && waited
		var r *restart
		if over && !failed {
			r = g.restart(ctx, m)
		}
		g.mu.Unlock()

		switch {
		case usable && r == nil:
			return conn, nil
		case failed:
			return nil, status.Err
		case r == nil:
			_ = wait.For(ctx, changed)
		case wait.For(ctx, r.done) != nil, errors.Is(r.err, ErrStopped), errors.Is(r.err, context.Canceled): // another caller's doing
		case r.err != nil:
			return nil, r.err
		}
		waited = waited || r != nil || status.State == Starting
	}
}

// restart returns the restart of m's name that is under way, or begins one. It needs the lock.
func (g *Group) restart(ctx context.Context, m *member) *restart {
	if r := g.restarts[m.name]; r != nil {
		return r
	}
	if g.restarts == nil {
		g.restarts = map[string]*restart{}
	}
	killed, kill := context.WithCancel(context.WithoutCancel(ctx))
	r := &restart{kill: kill, done: make(chan struct{})}
	g.restarts[m.name] = r
	go func() {
		defer close(r.done)
		r.err = g.replace(killed, m)
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.restarts, m.name)
	}()
	return r
}

// replace gives old's name a new run. If ctx ends, old is killed.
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

	if err := g.succeed(old, m); err != nil {
		return err
	}
	return m.launch(context.WithoutCancel(ctx))
}

// succeed gives m the name of old, unless Apply or a Start has a say in it by now.
func (g *Group) succeed(old, m *member) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if old.outdated || g.members[old.name] != old && g.members[old.name] != nil {
		return ErrStopped
	}
	return g.addLocked(m)
}
