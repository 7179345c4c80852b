//go:build unix

package child

import "sync"

// roots has as keys the pids of the host's roots whose trees are not over.
var roots sync.Map

// IsRoot reports whether pid is some tree's root, and so no other tree's member.
func IsRoot(pid int) bool {
	_, is := roots.Load(pid)
	return is
}
