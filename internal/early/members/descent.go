//go:build unix

package members

import (
	"slices"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// An Attachment describes a tree that was already running. Nothing was set up to hold it.
type Attachment struct {
	Exempt  map[int]bool           // never members, unless one is the root
	IsHost  func(name string) bool // reports whether a program is known to use this library
	Stamper Stamper                // nil where the system has no stamps
}

// descent is what stands in, for an attached tree, for the group, marker and stamp that a root
// of ours is given. The tree's lock covers it.
type descent struct {
	Attachment

	sessions map[int]bool // those that a member has led: a session can only be inherited
	groups   map[int]bool // those that hold nothing but members
	stamp    lateStamp
	marks    string                // of the trees that members have started, as a marker
	examined map[proctable.ID]bool // the children of hosts whose marks have been read
	closed   bool

	looking sync.Mutex        // held, before the tree's, for each look
	living  []proctable.Entry // as last read, oldest first
	newest  proctable.ID      // the last scan's
	scanned time.Time         // when the last whole one ended
}

// Attach returns the tree of a running root. Set its Sieve before the first call.
func Attach(table proctable.Table, root proctable.Entry, a Attachment) *Tree {
	t := &Tree{Table: table, Root: root.ID, group: groupLost, coalition: root.Coalition}
	t.descent = &descent{Attachment: a, sessions: map[int]bool{}, groups: map[int]bool{}, examined: map[proctable.ID]bool{}}
	if t.remember(root.ID); root.Lineage.Version != 0 {
		t.ancestors, t.versionsInDoubt = map[Ancestor]int{}, true
	}
	return t
}

// Detach leaves an attached tree with no members.
func (t *Tree) Detach() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.descent.closed, t.descent.living = true, nil
}

// Expire makes the next look at an attached tree a whole scan.
func (t *Tree) Expire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.descent != nil {
		t.descent.scanned = time.Time{}
	}
}

// catchUp is an attached tree's scan. Such a tree may be large and old, and a stop looks at it
// several times in a row. So soon after a whole scan it reads only the newcomers, and may list
// some that have just exited. After a failure it returns those that it knew. The caller holds looking.
func (t *Tree) catchUp() (members []proctable.Entry, newest proctable.ID, err error) {
	d := t.descent
	t.mu.Lock()
	members, recent := slices.Clone(d.living), time.Since(d.scanned) < rescanAfter
	t.mu.Unlock()
	if recent {
		_, newest, recent = t.bornSince(beforePendingForks(d.newest), members)
	}
	for again := !recent; again; {
		if _, newest, err = t.scanWhole(); err != nil {
			return members, newest, err
		}
		again = t.learnMarks()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if d.newest = newest; !recent {
		d.scanned = time.Now()
	}
	return slices.Clone(d.living), newest, nil
}

// provesDescent is the part of classify that is an attached tree's own. A group by itself proves
// nothing: in "a | b" the shell puts b in a's.
func (t *Tree) provesDescent(e proctable.Entry, kept func(number int) bool) bool {
	d := t.descent
	switch {
	case d == nil:
		return false
	case d.sessions[e.Session] && (!e.Late || kept(e.Session)):
		return true
	case d.groups[e.Group] && (!e.Late || kept(e.Group)) && t.isOrphan(e):
		return true
	}
	return d.stamp.isOn(e, d.Stamper) || t.hasInnerMark(e)
}

// numbers returns those that provesDescent goes by, and the pids that may spoil its stamp.
func (d *descent) numbers() (numbers []int64) {
	for _, claims := range []map[int]bool{d.sessions, d.groups} {
		for number, claimed := range claims {
			if claimed {
				numbers = append(numbers, int64(number))
			}
		}
	}
	for pid := range d.stamp.unconfirmed {
		numbers = append(numbers, int64(pid))
	}
	if d.Stamper != nil {
		numbers = append(numbers, int64(d.Stamper.Stamp().Number()))
	}
	return numbers
}

// isOrphan reports whether e's parent cannot have put it in its group.
func (t *Tree) isOrphan(e proctable.Entry) bool {
	if e.Parent == 1 {
		return true
	}
	parent, err := t.Table.Lookup(e.Parent)
	return err == nil && parent.Session != e.Session
}

// dropLapsedClaims gives up the numbers that may have passed to strangers.
func (t *Tree) dropLapsedClaims(entries []proctable.Entry) {
	d, held := t.descent, map[int]bool{}
	for _, e := range entries {
		switch {
		case t.known[e.ID] && d.sessions[e.Session]:
			held[e.Session] = true
		case !t.known[e.ID] && !e.Dead:
			delete(d.groups, e.Pid)
			delete(d.sessions, e.Pid)
		}
	}
	if time.Since(t.looked) > claimLife {
		clear(d.groups)
		for session := range d.sessions {
			if !held[session] {
				delete(d.sessions, session)
			}
		}
	}
}

// noteSessions reports whether members lead any new session. A nil descent notes none.
func (d *descent) noteSessions(members []proctable.Entry) (news bool) {
	for _, m := range members {
		if d != nil && m.Session == m.Pid && !d.sessions[m.Pid] {
			d.sessions[m.Pid], news = true, true
		}
	}
	return news
}

// record notes which of entries are living members, and which groups hold no others. A part of
// the table can show that a group is mixed, but not that it is pure.
func (d *descent) record(entries, living []proctable.Entry, complete bool) {
	if complete {
		d.living = nil
		clear(d.groups)
		for _, m := range living {
			d.groups[m.Group] = m.Group > 1
		}
	}
	ours, read := setOf(IDs(living)), map[int]bool{}
	for _, e := range entries {
		if read[e.Pid] = true; !ours[e.ID] && !e.Dead {
			delete(d.groups, e.Group)
		}
	}
	d.living = append(slices.DeleteFunc(d.living, func(m proctable.Entry) bool { return read[m.Pid] }), living...)
	slices.SortFunc(d.living, byAge)
}

// noteDeaths spares an attached tree the scan that would show them.
func (t *Tree) noteDeaths(dead []proctable.Entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if d := t.descent; d != nil {
		gone := setOf(IDs(dead))
		d.living = slices.DeleteFunc(d.living, func(m proctable.Entry) bool { return gone[m.ID] })
	}
}
