//go:build unix

package members

import (
	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// The roles of helper processes. A helper takes its role as its name.
const (
	GuardName   = "proctree-guard"
	ReaperName  = "proctree-reaper"
	CleanerName = "proctree-clean"
)

// The variables that give a helper its role, and the number of its socket.
const (
	RoleVariable   = "PROCTREE_HELPER"
	SocketVariable = "PROCTREE_HELPER_FD"
)

// IsHelper reports whether e is a helper of some host. Any program can have the
// name, so it must also have been started as one, and hold the socket.
func IsHelper(e proctable.Entry) bool {
	// One that has yet to name itself, or cannot, leads a session.
	if !isRole(e.Name) && e.Session != e.Pid {
		return false
	}
	args := proctable.Arguments(e.Pid)
	if len(args) == 0 { // an exiting process has lost everything else to go by
		return isRole(e.Name)
	}
	// An emulator puts its own arguments first, and may drop the role.
	role := proctable.Variable(e.Pid, RoleVariable)
	return isRole(role) && (e.Name == role || args[len(args)-1] == role) &&
		proctable.HoldsSocket(e.Pid, proctable.Variable(e.Pid, SocketVariable))
}

func isRole(name string) bool {
	return name == GuardName || name == ReaperName || name == CleanerName || name == known.LeaderName
}

// splitHelpers sets the helpers of members that use this library apart.
func (t *Tree) splitHelpers(members []proctable.Entry) (others, helpers []proctable.Entry) {
	for _, m := range members {
		if m.Pid != t.Root.Pid && IsHelper(m) {
			helpers = append(helpers, m)
		} else {
			others = append(others, m)
		}
	}
	return others, helpers
}

// WithoutHelpers returns members, but for the helpers below the root.
func (t *Tree) WithoutHelpers(members []proctable.Entry) []proctable.Entry {
	others, _ := t.splitHelpers(members)
	return others
}
