//go:build unix

package members

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A groupClaim says how far the group and session numbered like the root are the
// tree's. The number stays reserved while the root, dead or alive, or any process
// in them exists; afterwards a stranger can get it.
type groupClaim int

const (
	rootHoldsGroup   groupClaim = iota // the root existed when last looked for
	membersHoldGroup                   // ours only while a proven member is in it
	groupLost
)

// RootReaped tells the tree that the root no longer reserves its number.
func (t *Tree) RootReaped() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.group = max(t.group, membersHoldGroup)
}

// RootHoldsGroup reports whether the root is still taken to reserve its number.
func (t *Tree) RootHoldsGroup() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.group == rootHoldsGroup
}

// AdoptGroup is Members, but takes all who are now in the root's group for members,
// even if the root has gone. The caller vouches that the number is not reused.
func (t *Tree) AdoptGroup() ([]proctable.Entry, error) {
	snapshot, err := t.Table.Scan(t.query())
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	entries := t.candidates(snapshot)
	t.judgeGroup(entries, true)
	return t.admit(entries, true, t.group != groupLost), nil
}

// judgeGroup reports whether being in the root's group proves membership now,
// and updates the claim.
func (t *Tree) judgeGroup(entries []proctable.Entry, complete bool) bool {
	var rootExists, held, occupied bool
	for _, e := range entries {
		if t.isRoot(e) {
			rootExists = true
		} else if e.Pid == t.Root.Pid || t.isGuest(e) {
			t.group = groupLost
		}
		if t.inGroup(e) {
			occupied, held = true, held || t.known[e.ID] || e.Is(t.Root) || t.bearsMark(e)
		}
	}
	ours := t.group == rootHoldsGroup || t.group == membersHoldGroup && held
	switch {
	case !complete, rootExists, t.group == groupLost:
	case occupied:
		t.group = membersHoldGroup
	default:
		t.group = groupLost
	}
	return ours
}

// joinable reports whether e is in the root's group, and that in the host's session,
// where the host can put its other commands into it.
func (t *Tree) joinable(e proctable.Entry) bool { return t.inGroup(e) && e.Session != t.Root.Pid }

// isGuest reports whether e has joined the root's group from outside the tree: the
// host started it, or it has another tree's marker. The group then proves nothing.
func (t *Tree) isGuest(e proctable.Entry) bool {
	foreign := e.Parent == syscall.Getpid() || e.Marker != "" && t.Token != ""
	return t.joinable(e) && foreign && !t.known[e.ID] && !t.bearsMark(e)
}

// MixedGroup reports whether the group numbered like the root may hold a stranger, or a
// process that is spared.
func (t *Tree) MixedGroup() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.group == groupLost || t.groupShared
}

// inconclusive reports whether a scan has to be repeated for want of markers. It read
// none in the group if the root held that when it began.
func (t *Tree) inconclusive(rootHeldGroup bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return rootHeldGroup && t.group == membersHoldGroup
}

// markedGroups stands in for the group of a root that the host had no time to name.
// It returns the groups whose leaders bear the marker.
func (t *Tree) markedGroups(entries []proctable.Entry) map[int]bool {
	if t.Root.Pid != 0 || t.Token == "" {
		return nil
	}
	groups := map[int]bool{}
	for _, e := range entries {
		if e.Group == e.Pid && !t.program.disowns(e) && marker.Contains(t.markerOf(e), t.Token) {
			groups[e.Group] = true
		}
	}
	return groups
}
