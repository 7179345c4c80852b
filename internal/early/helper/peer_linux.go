package helper

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// leadsToParent reports whether fd is a socket that this process's parent made, or the
// host above a parent that is a reaper.
func leadsToParent(fd int) bool {
	peer, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	return err == nil && isHost(int(peer.Pid))
}

func isHost(pid int) bool {
	if pid == syscall.Getppid() {
		return true
	}
	parent, err := proctable.System.Lookup(syscall.Getppid())
	return err == nil && parent.Parent == pid && parent.Name == Reaper
}

func sameUser(fd int) bool {
	peer, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	return err == nil && int(peer.Uid) == syscall.Geteuid()
}
