//go:build unix

package helper

import "github.com/goproctree/go-proctree/internal/early/members"

// The roles of a helper, and its argv[0].
const (
	// Guard ends a dead host's trees. A host has at most one.
	Guard = track.GuardName
	// Reaper is the parent and subreaper of one tree.
	Reaper = track.ReaperName
)

// IsName reports whether name is that of a helper process.
func IsName(name string) bool { return name == Guard || name == Reaper }
