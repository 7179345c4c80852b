package mcpstdio

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// A Change is a server's name and its new status.
type Change struct {
	Name string
	Status
}

// Watch returns a channel that gets the status of each server now, and then each change of
// a State, in order. Changes wait for a slow reader, and hold up no server. The channel is
// closed when ctx ends, or after the last change of [Group.Shutdown].
func (g *Group) Watch(ctx context.Context) <-chan Change {
	now, next := g.watch()
	changes := make(chan Change)
	go func() {
		defer close(changes)
		for {
			for _, change := range now {
				select {
				case changes <- change:
				case <-ctx.Done():
					return
				}
			}
			if wait.For(ctx, next.happened) != nil || next.next == nil {
				return
			}
			now, next = []Change{next.change}, next.next
		}
	}()
	return changes
}

func (g *Group) watch() (now []Change, next *event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := &g.news
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(g.members)) {
		m := g.members[name]
		status := m.status()
		w.publish(m, status)
		now = append(now, Change{name, status})
	}
	return now, w.coming()
}

// An event is a link in the chain of a group's changes. Each watcher holds its own place.
type event struct {
	happened chan struct{} // closed when the rest is set
	change   Change
	next     *event // nil at the end
}

// A news is the end of that chain. Its lock comes after the group's, and before a member's.
type news struct {
	mu   sync.Mutex
	tail *event
}

func (n *news) coming() *event {
	if n.tail == nil {
		n.tail = &event{happened: make(chan struct{})}
	}
	return n.tail
}

// next returns a channel that is closed at the next change.
func (n *news) next() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.coming().happened
}

// look publishes m's status, if it has changed.
func (n *news) look(m *member) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.publish(m, m.status())
}

// handOver publishes the last of old, and the first of the member that has its name now. Either may be nil.
func (n *news) handOver(old, m *member) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if old != nil {
		last := old.status()
		n.publish(old, last)
		if last.State = Removed; m == nil {
			n.publish(old, last)
		}
		old.replaced = true
	}
	if m != nil {
		n.publish(m, m.status())
	}
}

func (n *news) publish(m *member, status Status) {
	e := n.coming()
	if m.replaced || wait.Closed(e.happened) || m.published.State == status.State && m.published.Restarts == status.Restarts {
		return
	}
	m.published, n.tail = status, nil
	e.change, e.next = Change{m.name, status}, n.coming()
	close(e.happened)
}

func (n *news) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if e := n.coming(); !wait.Closed(e.happened) {
		close(e.happened)
	}
}
