package wintrack

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/winproc"
)

// A handle is a [winproc.Process], or a test's. It reserves its process's pid.
type handle interface {
	Alive() bool
	Kill() error
	IsConsoleHost() bool
	Close()
}

// A member is a process that was found to belong to a tree.
type member struct {
	winproc.ID
	adopted int           // its place in the order of discovery, which breaks ties of age
	cpu     time.Duration // at the latest snapshot that showed it
	handle  handle        // nil if the process could not be opened
	barred  error         // why not, unless it had already exited
	dead    bool          // it was dead before the latest snapshot began
	gone    bool          // and that snapshot has been searched for its children
	spared  bool          // it is followed only so that its children are known
}

func (m *member) alive() bool {
	if m.handle == nil {
		return m.barred != nil
	}
	return m.handle.Alive()
}

// A tracker knows the members of one tree. Its scanner's lock guards it.
//
// A member that has died is kept until a snapshot taken after its death has
// been searched for its children. Until then its handle keeps its pid from
// reuse, so a younger process that names it as parent really is its child.
type tracker struct {
	root      winproc.ID
	token     string // "" without a marker
	sieve     *winproc.Sieve
	members   map[int]*member
	adoptions int

	// If a young process had exited or was still starting when the latest scan
	// wanted its marker, a member may have been missed. missedSince is then when
	// the oldest such doubt arose.
	missedSince time.Time

	cpu          time.Duration // of every member that was seen
	peakResident int64
}

func newTracker(root winproc.ID, h handle, token string, sieve *winproc.Sieve) *tracker {
	return &tracker{root: root, token: token, sieve: sieve, members: map[int]*member{root.Pid: {ID: root, handle: h}}}
}

// noteDeaths must precede the snapshot that is given to update.
func (t *tracker) noteDeaths() {
	for _, m := range t.members {
		m.dead = !m.alive()
	}
}

func (t *tracker) update(v *view) {
	var queue []*member
	for _, m := range t.members {
		e, listed := v.byPid[m.Pid]
		if m.handle == nil && e.ID != m.ID {
			delete(t.members, m.Pid) // nothing has reserved its pid
			continue
		}
		if listed {
			m.Created = e.Created // Wine gives a wrong one while the process starts
		}
		queue = append(queue, m)
	}
	t.adoptDescendants(v, queue)
	if t.token != "" {
		t.adoptMarked(v)
	}
	t.sift(v)

	var resident int64
	for _, m := range t.members {
		m.gone = m.dead
		if e := v.byPid[m.Pid]; e.ID == m.ID && !m.spared {
			resident += e.Resident
			if e.CPU > m.cpu {
				t.cpu += e.CPU - m.cpu
				m.cpu = e.CPU
			}
		} else if m.gone {
			t.drop(m)
		}
	}
	t.peakResident = max(t.peakResident, resident)
}

// sift marks the members that are spared. The dead stay as they were.
func (t *tracker) sift(v *view) {
	var listed []winproc.Entry
	for _, m := range t.members {
		if e := v.byPid[m.Pid]; e.ID == m.ID {
			listed = append(listed, e)
		}
	}
	spared := t.sieve.Spare(listed)
	for _, e := range listed {
		t.members[e.Pid].spared = spared[e.Pid]
	}
}

func (t *tracker) adoptMarked(v *view) {
	t.missedSince = time.Time{}
	for _, e := range v.bornSince(t.root.Created) {
		if t.members[e.Pid] != nil || v.orphansOnly && !v.orphan(e) {
			continue
		}
		if marker.Contains(v.marker(e.ID), t.token) {
			t.adoptDescendants(v, []*member{t.adopt(v, e)})
		} else if since, missed := v.unread[e.ID]; missed && (t.missedSince.IsZero() || since.Before(t.missedSince)) {
			t.missedSince = since
		}
	}
}

func (t *tracker) adoptDescendants(v *view, queue []*member) {
	for ; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for _, e := range v.children[parent.Pid] {
			// An older process is the child of an earlier owner of the pid.
			if t.members[e.Pid] == nil && e.Created >= parent.Created {
				queue = append(queue, t.adopt(v, e))
			}
		}
	}
}

func (t *tracker) adopt(v *view, e winproc.Entry) *member {
	t.adoptions++
	m := &member{ID: e.ID, adopted: t.adoptions}
	switch h, err := v.table.open(e.ID); {
	case err == nil:
		m.handle = h
	case !errors.Is(err, os.ErrProcessDone):
		m.barred = err
	}
	t.members[m.Pid] = m
	return m
}

func (t *tracker) drop(m *member) {
	delete(t.members, m.Pid)
	if m.handle != nil {
		m.handle.Close()
	}
}

// isConsoleHost reports whether m is Windows's own, and so not reported.
func (t *tracker) isConsoleHost(m *member) bool {
	return m.ID != t.root && m.handle != nil && m.handle.IsConsoleHost()
}

// leaves reports whether m is not to be ended. A spared process may use any of the
// tree's consoles, and a console host exits by itself after its last user.
func (t *tracker) leaves(m *member) bool {
	return m.spared || t.sieve.Sparing() && t.isConsoleHost(m)
}

// living returns the known members that are alive. Without any, the tree is
// empty only if settled is true as well: the dead may have left children that
// only another scan will find.
func (t *tracker) living(withConsoles bool) (ids []winproc.ID, settled bool) {
	settled = true
	for _, m := range t.members {
		switch {
		case t.leaves(m):
		case !m.alive():
			settled = settled && m.gone
		case withConsoles || !t.isConsoleHost(m):
			ids = append(ids, m.ID)
		}
	}
	return ids, settled
}

// anyHeldAlive reports, without a scan, whether a member is surely alive.
func (t *tracker) anyHeldAlive() bool {
	for _, m := range t.members {
		if !m.spared && m.handle != nil && m.handle.Alive() && !t.isConsoleHost(m) {
			return true
		}
	}
	return false
}

// kill forces the known members to exit, and says which it may not. The oldest
// go first, so that no parent sees a child die and replaces it or exits with 0.
func (t *tracker) kill() (failed error) {
	byAge := func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.adopted, b.adopted))
	}
	for _, m := range slices.SortedFunc(maps.Values(t.members), byAge) {
		switch {
		case t.leaves(m):
		case m.handle == nil:
			failed = errors.Join(failed, m.barred)
		default:
			failed = errors.Join(failed, winproc.UnlessDone(m.handle.Kill()))
		}
	}
	return failed
}
