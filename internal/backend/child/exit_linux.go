package child

import (
	"context"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// awaitExit waits in the runtime's poller if it can get a pidfd, and otherwise
// holds a thread.
func awaitExit(pid int) status {
	var s status
	if AwaitPidfd(context.Background(), pid, func(pidfd int) (exited bool) {
		s, exited = pollPidfd(pid, pidfd)
		return exited
	}) {
		return s
	}
	for {
		if s, exited := waitid(pid, 0); exited {
			return s
		}
		time.Sleep(10 * time.Millisecond) // a ptrace stop, which is the caller's to collect
	}
}

// exitSoon gives up after a brief wait.
func exitSoon(pid int) (s status, exited bool) {
	pidfd, err := proctable.OpenPidfd(pid)
	if err != nil {
		return s, false
	}
	defer pidfd.Close()
	if !pidfd.ReadableSoon() {
		return s, false
	}
	return pollPidfd(pid, int(pidfd))
}

func pollPidfd(pid, pidfd int) (s status, exited bool) {
	if s, exited = pollExit(pid); s.exit.Unknown {
		s.group = askGroup(pidfd)
	}
	return s, exited
}

// AwaitPidfd calls exited at once and again when pid exits, until it returns true.
// It reports false if there is no pidfd to be had, or ctx ends.
func AwaitPidfd(ctx context.Context, pid int, exited func(pidfd int) bool) bool {
	fd, err := proctable.OpenPidfd(pid)
	if err != nil {
		return false
	}
	_ = unix.SetNonblock(int(fd), true) // if it fails, so does Read
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()
	conn, err := file.SyscallConn()
	return err == nil && conn.Read(func(fd uintptr) bool { return exited(int(fd)) }) == nil
}

// askGroup asks of the very group that the process founded, and not of its number.
func askGroup(pidfd int) groupFate {
	const signalProcessGroup = 4
	switch err := unix.PidfdSendSignal(pidfd, 0, nil, signalProcessGroup); {
	case err == nil:
		return groupRemains
	case proctable.Gone(err):
		return groupInDoubt
	}
	return groupUnknown // as before Linux 6.9
}

func pollExit(pid int) (s status, exited bool) { return waitid(pid, unix.WNOHANG) }

// siginfo is siginfo_t as waitid fills it.
type siginfo struct {
	_      int32
	word   [2]int32 // errno and code, which MIPS swaps
	_      [0]uintptr
	pid    int32
	_      uint32
	status int32
	_      [112]byte
}

func waitid(pid, options int) (s status, exited bool) {
	const cldExited, cldKilled, cldDumped = 1, 2, 3
	var info siginfo
	var usage syscall.Rusage
	errno := unix.EINTR
	for errno == unix.EINTR {
		_, _, errno = unix.Syscall6(unix.SYS_WAITID, unix.P_PID, uintptr(pid), uintptr(unsafe.Pointer(&info)),
			uintptr(options|unix.WEXITED|unix.WNOWAIT), uintptr(unsafe.Pointer(&usage)), 0)
	}
	if errno != 0 { // someone else has reaped it
		return status{exit: driver.Exit{Code: -1, Unknown: true}}, true
	}
	switch code := info.word[0] | info.word[1]; { // errno is 0
	case info.pid == 0:
		return s, false
	case code == cldExited:
		s.exit.Code = int(info.status)
		s.seen = &reaped{syscall.WaitStatus(info.status << 8), usage}
	case code == cldKilled, code == cldDumped:
		s.exit = driver.Exit{Code: -1, Signal: syscall.Signal(info.status)}
		s.seen = &reaped{syscall.WaitStatus(info.status | (code-cldKilled)<<7), usage} // bit 7 is a core dump
	default:
		return s, false
	}
	s.cpu, s.maxResident = time.Duration(usage.Utime.Nano()+usage.Stime.Nano()), proctable.ChildPeak(&usage)
	return s, true
}
