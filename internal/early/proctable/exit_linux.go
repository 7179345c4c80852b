package proctable

import (
	"syscall"
	"unsafe"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// An ExitWatch learns how a process ended that is not the caller's child.
type ExitWatch struct {
	pid   int
	pidfd rawfile.FD // -1 if there is none
}

// WatchExit begins to watch a living process, for as long as the caller lives.
func WatchExit(pid int) ExitWatch {
	pidfd, _ := OpenPidfd(pid)
	return ExitWatch{pid, pidfd}
}

// AwaitOr waits until the process has exited, where pidfds tell, or fd can be read.
func (w ExitWatch) AwaitOr(fd rawfile.FD) { rawfile.AwaitEither(w.pidfd, fd) }

// Signal returns the signal that has just ended the process. It returns 0 if none did, or
// that is not known: before Linux 6.15, only a process that has yet to be reaped tells.
func (w ExitWatch) Signal() syscall.Signal {
	var status syscall.WaitStatus
	if s, err := readStat(w.pid); err == nil && s.exiting() {
		status = s.status
	} else {
		const pidfdGetInfo, infoExit = 0xc040ff0b, 1 << 3
		info := struct {
			mask   uint64
			_      [13]uint32
			status syscall.WaitStatus
		}{mask: infoExit}
		_, _, _ = syscall.Syscall(syscall.SYS_IOCTL, uintptr(w.pidfd), pidfdGetInfo, uintptr(unsafe.Pointer(&info))) // a failure leaves 0
		status = info.status
	}
	return max(status.Signal(), 0)
}
