//go:build unix

package child

import (
	"sync"
	"syscall"
)

// roots has as keys the pids of the host's roots whose trees are not over.
var roots sync.Map

// starting is held for reading from before a root is born until it is listed.
var starting sync.RWMutex

// ReapUnlessRoot reaps a child that has exited, for a host that inherits orphans.
func ReapUnlessRoot(pid int) {
	starting.Lock()
	defer starting.Unlock()
	if !IsRoot(pid) {
		_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
	}
}

// IsRoot reports whether pid is some tree's root, and so no other tree's member.
func IsRoot(pid int) bool {
	_, is := roots.Load(pid)
	return is
}
