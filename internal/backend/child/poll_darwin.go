package child

import (
	"syscall"
	"unsafe"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// siginfo is siginfo_t in <sys/signal.h>.
type siginfo struct {
	_, _   int32 // si_signo, si_errno
	code   int32
	_, _   int32 // si_pid, si_uid
	status int32
	_      [10]uint64
}

// pollExit reports whether our child pid has exited, and leaves it unreaped.
//
// Neither package syscall nor x/sys wraps waitid on macOS, wait4 always reaps,
// and the process table garbles exit codes above 255. Hence the direct call
// (waitid_nocancel in xnu's kern_exit.c), which may also report a stopped child.
func pollExit(pid int) (s status, exited bool) {
	const (
		pPid                            = 1
		cldExited, cldKilled, cldDumped = 1, 2, 3
	)
	var info siginfo
	_, _, errno := syscall.Syscall6(syscall.SYS_WAITID, pPid, uintptr(pid), uintptr(unsafe.Pointer(&info)),
		syscall.WEXITED|syscall.WNOWAIT|syscall.WNOHANG, 0, 0)
	switch {
	case errno == syscall.EINTR:
		return pollExit(pid)
	case errno == syscall.ECHILD && isOurs(pid):
		return status{}, false
	case errno != 0:
		return reapedElsewhere, true
	case info.code == cldExited:
		return status{exit: driver.Exit{Code: int(info.status & 0xff)}}, true
	case info.code == cldKilled, info.code == cldDumped:
		return status{exit: driver.Exit{Code: -1, Signal: syscall.Signal(info.status & 0x7f)}}, true
	}
	return status{}, false // running, or stopped
}

// isOurs is true of a child that waitid denies because a debugger has attached to
// it, and so become its parent (mach_process.c). It comes back to us to be reaped.
func isOurs(pid int) bool {
	e, err := proctable.System.Lookup(pid)
	return err == nil && e.Parent == syscall.Getpid()
}
