//go:build unix && !linux

package helper

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

func roles(role string) func(rawfile.FD) {
	switch role {
	case Guard:
		return runGuard
	case Cleaner:
		return runCleaner
	case Leader:
		return runLeader
	}
	return nil
}

// MayPlay reports whether a copy of this program will take a role: not if this
// process got privileges from its executable, or has changed its ids since.
func MayPlay(string) bool { return !syscall.Issetugid() }

// Only Linux's files have capabilities.
func disarm(string) bool { return true }

func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	return pair, err
}

// detach lets go of the host's directory. The host leaves it no other descriptor.
func detach(rawfile.FD) { _ = syscall.Chdir("/") }

// Only Linux has cgroups.
func newCgroupTree(*Watch) heldTree { return nil }
func letGo(*Watch)                  {}

// leftOpen is not known here, so the helper waits for the socket.
func (hostProcess) leftOpen(rawfile.FD, bool) bool { return false }
