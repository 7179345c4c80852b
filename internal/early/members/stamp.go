//go:build unix

package members

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// bearsMark reports whether e has the tree's marker or its stamp.
func (t *Tree) bearsMark(e proctable.Entry) bool {
	return marker.Contains(e.Marker, t.Token) || t.Stamp.Covers(e.Stamp)
}

// SpreadStamp follows the stamping of a root that already ran. It stamps the members
// that were born before that, and then those that they bore meanwhile. One that has
// lost both its parent and its marker by then is missed.
func (t *Tree) SpreadStamp() {
	const maxRounds = 8
	query := t.query()
	query.NeedMarker = func(e proctable.Entry) bool {
		return e.Parent != syscall.Getpid() && t.needsMarker(e) // the host's other commands are the usual newcomers
	}
	for range maxRounds {
		if proctable.IsNewest(t.Root.Pid) {
			return
		}
		snapshot, _ := t.Table.Scan(query) // after a failure, the marker is all there is
		stamped := false
		for _, m := range t.observe(t.candidates(snapshot), false) {
			if !t.Stamp.Covers(proctable.StampOf(m.Pid)) && t.exists(m.ID) && proctable.PutStamp(m.Pid, t.Stamp) == nil {
				stamped = true
			}
		}
		if !stamped {
			return
		}
	}
}
