//go:build unix

package members

import (
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// maxStampRounds bounds the pursuit of members that fork as fast as their stamps are changed.
const maxStampRounds = 8

// bearsMark reports whether e has the tree's marker or its stamp.
func (t *Tree) bearsMark(e proctable.Entry) bool {
	value := t.markerOf(e)
	return marker.Contains(value, t.Token) || t.Stamp.Covers(e.Stamp) || t.Marked != nil && t.Marked(value, e.Stamp)
}

// SpreadStamp follows the stamping of a root that already ran. It stamps the members
// that were born before that, and then those that they bore meanwhile. One that has
// lost both its parent and its marker by then is missed.
func (t *Tree) SpreadStamp() {
	query := t.query()
	query.NeedMarker = func(e proctable.Entry) bool {
		return e.Parent != syscall.Getpid() && t.needsMarker(e) // the host's other commands are the usual newcomers
	}
	for range maxStampRounds {
		if proctable.IsNewest(t.Root.Pid) {
			return
		}
		snapshot, _ := t.Table.Scan(query) // after a failure, the marker is all there is
		stamped := false
		for _, m := range t.observe(snapshot, false) {
			if !t.Stamp.Covers(proctable.StampOf(m.Pid)) && t.exists(m.ID) && proctable.AddStamp(m.Pid, t.Stamp) {
				stamped = true
			}
		}
		if !stamped {
			return
		}
	}
}

// A Stamper puts one stamp on running processes.
type Stamper interface {
	Put(pid int) error
	Stamp() proctable.Stamp
}

// A lateStamp is the one that a stop puts on an attached tree's members. It proves the descent of
// a child whose parent forks it and exits before any scan.
type lateStamp struct {
	took map[proctable.ID]bool // those that were tried, and whether they bear it

	// A stamp goes by pid, so it proves nothing until a scan has shown that none of these had
	// passed to a stranger. If one had, it is spoilt for good.
	unconfirmed map[int]proctable.ID
	spoilt      bool
}

// StampAll stamps an attached tree's members, and looks for the children that they had before it.
// It returns all the members, and whether each of them bears the stamp.
func (t *Tree) StampAll() (members []proctable.Entry, all bool, err error) {
	d := t.descent
	d.looking.Lock()
	defer d.looking.Unlock()
	if members, _, err = t.catchUp(); err != nil || d.Stamper == nil {
		return members, false, err
	}
	t.mu.Lock()
	for _, m := range members {
		d.stamp.put(m.ID, d.Stamper)
	}
	t.mu.Unlock()
	members, _, err = t.catchUp()
	t.mu.Lock()
	defer t.mu.Unlock()
	return members, !d.stamp.spoilt && !slices.ContainsFunc(members, func(m proctable.Entry) bool { return !d.stamp.took[m.ID] }), err
}

func (s *lateStamp) put(id proctable.ID, stamper Stamper) {
	if s.took == nil {
		s.took, s.unconfirmed = map[proctable.ID]bool{}, map[int]proctable.ID{}
	}
	if _, tried := s.took[id]; !tried {
		if s.took[id] = stamper.Put(id.Pid) == nil; s.took[id] {
			s.unconfirmed[id.Pid] = id
		}
	}
}

// confirm takes entries that include every process born since the last put.
func (s *lateStamp) confirm(entries []proctable.Entry) {
	for _, e := range entries {
		if id, ok := s.unconfirmed[e.Pid]; ok && !e.Is(id) {
			s.spoilt = true
		}
	}
	clear(s.unconfirmed)
}

func (s *lateStamp) isOn(e proctable.Entry, stamper Stamper) bool {
	return s.took != nil && !s.spoilt && e.Stamp == stamper.Stamp()
}
