//go:build unix

package helper

import (
	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// The roles of a helper, and its argv[0].
const (
	// Guard ends a dead host's trees. A host has at most one.
	Guard = members.GuardName
	// Reaper is the parent and subreaper of one tree.
	Reaper = members.ReaperName
	// Cleaner runs the clean-up of one tree.
	Cleaner = members.CleanerName
	// Leader leads the session of one tree's terminal. To the backend it is the root.
	Leader = known.LeaderName
)

// Is reports whether process pid is a helper, of this host or another.
func Is(pid int) bool {
	e, err := proctable.System.Lookup(pid)
	return err == nil && members.IsHelper(e)
}
