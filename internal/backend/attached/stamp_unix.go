//go:build darwin || freebsd || linux || netbsd || openbsd

package attached

import (
	"math/rand/v2"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A stamper is a table in which a running process can be given a number that its
// later children inherit, through setsid and exec too.
type stamper interface {
	setStamp(pid int, value uint64) error
	stampOf(pid int) uint64 // 0 if it cannot be read
}

// A stamp is the random number that a stop puts on the members. It proves the
// descent of a child whose parent forks it and exits before any scan.
type stamp struct {
	table stamper               // nil where the system has no stamps
	value uint64                // 0 until it is first put
	took  map[proctable.ID]bool // those that were tried, and whether they bear it

	// A stamp goes by pid, so it proves nothing until a scan has shown that none of
	// these had passed to a stranger.
	unconfirmed map[int]proctable.ID
}

// stampAll stamps the members that are new since its last call, and then looks for
// the children that they had before it.
func (d *descent) stampAll() {
	for _, m := range d.members {
		d.stamp.put(m.ID)
	}
	if len(d.stamp.unconfirmed) > 0 {
		_ = d.catchUp() // the wait that follows reports a table that cannot be read
	}
}

func (s *stamp) put(id proctable.ID) {
	if _, tried := s.took[id]; tried || s.table == nil {
		return
	}
	if s.value == 0 {
		s.value = uint64(rand.Uint()>>1 | 1<<30) // fits a word, and is no number that anyone chooses
		s.took, s.unconfirmed = map[proctable.ID]bool{}, map[int]proctable.ID{}
	}
	if s.took[id] = s.table.setStamp(id.Pid, s.value) == nil; s.took[id] {
		s.unconfirmed[id.Pid] = id
	}
}

// confirm takes entries that include every process born since the last put.
func (s *stamp) confirm(entries []proctable.Entry) {
	for _, e := range entries {
		if id, ok := s.unconfirmed[e.Pid]; ok && !e.Is(id) {
			s.discard()
		}
	}
	clear(s.unconfirmed)
}

func (s *stamp) discard() { *s = stamp{table: s.table} }

func (s *stamp) isOn(e proctable.Entry) bool {
	return s.value != 0 && s.table.stampOf(e.Pid) == s.value
}
