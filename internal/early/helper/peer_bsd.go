//go:build unix && !linux

package helper

import (
	"errors"
	"runtime"
	"syscall"
)

// leadsToParent reports whether fd is a local socket and, on macOS, whether this
// process's parent is at its other end. The BSDs do not all tell that of a pair.
func leadsToParent(fd int) bool {
	const solLocal, localPeerPid = 0, 2
	var stat syscall.Stat_t
	if syscall.Fstat(fd, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFSOCK {
		return false
	}
	address, _ := syscall.Getsockname(fd) // may fail for a socket with no name
	switch address.(type) {
	case *syscall.SockaddrInet4, *syscall.SockaddrInet6:
		return false
	}
	if runtime.GOOS != "darwin" {
		return true
	}
	peer, err := syscall.GetsockoptInt(fd, solLocal, localPeerPid)
	return err != nil || peer == syscall.Getppid()
}

// sameUser asks whether the parent may be signalled, which only its user's may.
func sameUser(int) bool { return !errors.Is(syscall.Kill(syscall.Getppid(), 0), syscall.EPERM) }
