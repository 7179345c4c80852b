//go:build darwin || freebsd || linux || netbsd || openbsd

package attached

import (
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// lineage holds what macOS would record in the members' children. It stays empty
// on other systems.
type lineage struct {
	ancestors map[members.Ancestor]bool

	// The record is private, so a parent's version counts only once a member's has
	// been seen to be right.
	versionsConfirmed bool
}

// add notes a member. parent is zero unless it is a member too.
func (l *lineage) add(member, parent proctable.Entry) {
	if member.Lineage.Version == 0 {
		return
	}
	if l.ancestors == nil {
		l.ancestors = map[members.Ancestor]bool{}
	}
	l.ancestors[members.Ancestor{Start: member.Start}] = true
	l.ancestors[members.Ancestor{Version: member.Lineage.Version}] = true
	if version := parent.Lineage.Version; version != 0 && version == member.Lineage.ParentVersion {
		l.versionsConfirmed = true
	}
}

func (l *lineage) forked(e proctable.Entry) bool {
	return l.ancestors[members.Ancestor{Start: e.Lineage.ParentStart}] ||
		l.versionsConfirmed && l.ancestors[members.Ancestor{Version: e.Lineage.ParentVersion}]
}

// keepOnly forgets those that have gone, once a whole scan has found their children.
func (l *lineage) keepOnly(present map[int]proctable.Entry) {
	clear(l.ancestors)
	for _, m := range present {
		l.add(m, proctable.Entry{})
	}
}
