package mcpstdio

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/goproctree/go-proctree/internal/stream"
)

// A Group is a set of named servers that are shut down together. The zero value
// is an empty group. Its methods are safe for concurrent use.
type Group struct {
	applying sync.Mutex // held by Apply

	mu       sync.Mutex
	members  map[string]*member
	restarts map[string]*restart // those under way
	closed   bool

	news news
}

// Start starts a server as [Start] does, and adds it to the group. The name is
// free again once that server's tree is over.
func (g *Group) Start(ctx context.Context, name string, s Server) (*Conn, error) {
	m := g.newMember(name, s, nil)
	if err := g.add(m); err != nil {
		return nil, err
	}
	return m.start(ctx)
}

// StartAll starts servers in parallel, and returns those that started. One
// failure spares the rest: the error joins the failures, each with its name.
func (g *Group) StartAll(ctx context.Context, servers map[string]Server) (map[string]*Conn, error) {
	members, refused := g.addAll(servers, nil)
	var mu sync.Mutex
	conns := make(map[string]*Conn, len(servers))
	return conns, errors.Join(refused, inParallel(members, func(name string, m *member) error {
		conn, err := m.start(ctx)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			conns[name] = conn
		}
		return err
	}))
}

// Conns returns, by name, the servers that have started and have neither failed
// nor been closed.
func (g *Group) Conns() map[string]*Conn {
	conns := make(map[string]*Conn)
	for name, m := range g.snapshot() {
		if conn := m.latest(); conn != nil && conn.usable() {
			conns[name] = conn
		}
	}
	return conns
}

// Status returns, by name, how each server is faring. One that has failed or was
// stopped is listed until its name is used again or [Group.Apply] leaves it out.
func (g *Group) Status() map[string]Status {
	all := make(map[string]Status)
	for name, m := range g.snapshot() {
		all[name] = m.status()
	}
	return all
}

// Stop closes one server, and ends its supervision with [ErrStopped]. If ctx
// ends first, it kills what remains. It returns when none of the server's
// processes is alive.
func (g *Group) Stop(ctx context.Context, name string) error {
	m, err := g.find(name)
	if err != nil {
		return err
	}
	return m.stop(ctx, ErrStopped)
}

// Shutdown closes every server at the same time, including those that are still
// starting, and refuses new ones. If ctx ends first, it kills what remains.
// Either way it returns when no process is alive, and fails only as
// [Conn.Close] does.
func (g *Group) Shutdown(ctx context.Context) error {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	defer g.news.close()
	return inParallel(g.snapshot(), func(_ string, m *member) error { return m.stop(ctx, ErrGroupClosed) })
}

func (g *Group) snapshot() map[string]*member {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.members)
}

func (g *Group) find(name string) (*member, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.findLocked(name)
}

func (g *Group) findLocked(name string) (*member, error) {
	switch {
	case g.closed:
		return nil, ErrGroupClosed
	case g.members[name] == nil:
		return nil, fmt.Errorf("mcpstdio: the group has no server named %q", name)
	}
	return g.members[name], nil
}

// add gives m its name, if that is free.
func (g *Group) add(m *member) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, other := range g.members {
		if other.name != m.name && other.forgettable() {
			g.remove(other)
		}
	}
	return g.addLocked(m)
}

func (g *Group) addLocked(m *member) error {
	old := g.members[m.name]
	switch {
	case g.closed:
		return ErrGroupClosed
	case old != nil && old.outdated && m.policy != nil && m.policy.applied: // Apply has stopped it
	case old != nil && !old.vacant():
		return fmt.Errorf("mcpstdio: the group already has a server named %q", m.name)
	case g.members == nil:
		g.members = make(map[string]*member)
	}
	delete(g.members, m.name)
	for _, other := range g.members {
		if stream.SameWriter(m.server.Stderr, other.server.Stderr) {
			m.label.needed.Store(true)
			other.label.needed.Store(true)
		}
	}
	g.members[m.name] = m
	g.news.handOver(old, m)
	return nil
}

// remove needs the lock.
func (g *Group) remove(m *member) {
	if g.members[m.name] == m {
		delete(g.members, m.name)
		g.news.handOver(m, nil)
	}
}

// addAll adds servers before any starts, so that each knows from its first line
// whether its Stderr is shared.
func (g *Group) addAll(servers map[string]Server, p *policy) (added map[string]*member, refused error) {
	added = make(map[string]*member, len(servers))
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		m := g.newMember(name, servers[name], p)
		if err := g.add(m); err != nil {
			refused = errors.Join(refused, fmt.Errorf("%q: %w", name, err))
			continue
		}
		added[name] = m
	}
	return added, refused
}

// inParallel calls do for all entries at once, and joins the errors in the order
// of their names.
func inParallel[T any](entries map[string]T, do func(name string, entry T) error) error {
	names := slices.Sorted(maps.Keys(entries))
	errs := make([]error, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		wg.Go(func() {
			if err := do(name, entries[name]); err != nil {
				errs[i] = fmt.Errorf("%q: %w", name, err)
			}
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}
