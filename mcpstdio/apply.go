package mcpstdio

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/goproctree/go-proctree/proctree"
)

// Apply makes servers the group's set, and may be called again whenever that
// changes. It stops the servers that are no longer in the set, starts the new
// ones, and replaces those that differ in anything but Stderr, Stray, Logger and
// OnEnd. The rest are not touched, even if they have failed or were stopped.
//
// The group supervises those that Apply starts, as [Group.Supervise] would, until
// they are stopped or r.Limit is used up; [Group.Status] tells of that. use
// should work with the server until its context ends. If it returns sooner, or
// the Conn is closed, the server has failed and is restarted. A server is
// replaced only once its use has returned, or ctx has ended.
//
// When ctx ends, the servers that are being stopped are killed; it ends no other.
// One failure spares the rest: the error joins them, each with its name.
func (g *Group) Apply(ctx context.Context, servers map[string]Server, r Restart, use func(ctx context.Context, name string, conn *Conn) error) error {
	r, err := r.withDefaults()
	if err != nil {
		return err
	}
	if use == nil {
		return errors.New("mcpstdio: Apply needs a function to use the servers")
	}
	g.applying.Lock()
	defer g.applying.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	outdated, missing, err := g.differences(servers)
	if err != nil {
		return err
	}
	// The old go first: a new one may need a port or a lock that they hold.
	stopErr := inParallel(outdated, func(name string, m *member) error {
		err := m.retire(ctx)
		if _, replaced := missing[name]; !replaced {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.remove(m)
		}
		return err
	})
	added, refused := g.addAll(missing, &policy{Restart: r, use: use, applied: true})
	startErr := inParallel(added, func(_ string, m *member) error { return m.launch(context.WithoutCancel(ctx)) })
	return errors.Join(stopErr, refused, startErr)
}

// differences returns the members that must go, and the servers that must start.
func (g *Group) differences(servers map[string]Server) (outdated map[string]*member, missing map[string]Server, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, nil, ErrGroupClosed
	}
	outdated, missing = maps.Clone(g.members), maps.Clone(servers)
	for name, s := range servers {
		if m := g.members[name]; m != nil && sameServer(m.server, s) {
			delete(outdated, name)
			delete(missing, name)
		}
	}
	for _, m := range outdated {
		m.outdated = true
	}
	return outdated, missing, nil
}

// launch starts m and, if it has a policy, supervises it in the background.
func (m *member) launch(ctx context.Context) error {
	conn, err := m.start(ctx)
	if err == nil && m.policy != nil {
		go m.supervise(context.WithoutCancel(ctx), conn) //nolint:errcheck // its status has the error
	}
	return err
}

// sameServer reports whether a and b would run the same process in the same way.
func sameServer(a, b Server) bool {
	same := slices.Equal(a.Args, b.Args) && maps.Equal(a.Env, b.Env) && slices.Equal(a.Inherit, b.Inherit) &&
		slices.EqualFunc(a.Drivers, b.Drivers, sameDriver)
	for _, s := range []*Server{&a, &b} {
		s.Args, s.Env, s.Inherit, s.Drivers = nil, nil, nil, nil
		s.Stderr, s.Stray, s.Logger = nil, nil, nil
		if d := s.OnDemand; d != nil {
			s.OnDemand = &OnDemand{Idle: d.Idle, Records: d.Records}
		}
	}
	return same && reflect.DeepEqual(a, b)
}

func sameDriver(a, b proctree.Driver) bool { return a != nil && b != nil && a.Name() == b.Name() }
