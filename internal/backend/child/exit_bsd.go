//go:build darwin || freebsd || netbsd || openbsd

package child

import (
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// reapedElsewhere is the status of a child that the host waited for itself, or
// that the kernel discarded because the host ignores SIGCHLD.
var reapedElsewhere = status{exit: driver.Exit{Code: -1, Unknown: true}}

// exitSoon would save nothing here, where awaitExit holds a thread anyway.
func exitSoon(int) (s status, exited bool) { return s, false }

// awaitExit blocks until our child pid has exited, and leaves it unreaped.
func awaitExit(pid int) status {
	awaitExitEvent(pid)
	// The event can come a moment before the status. Where the kernel refused to
	// send one, as for a set-uid child, this loop does all the waiting.
	for delay := 50 * time.Microsecond; ; delay = min(2*delay, 100*time.Millisecond) {
		if s, exited := pollExit(pid); exited {
			return s
		}
		time.Sleep(delay)
	}
}

// awaitExitEvent returns once pid has begun to exit, or cannot be watched.
// Unlike waitid on macOS, kqueue does not wake for a child that merely stops.
func awaitExitEvent(pid int) {
	queue, err := syscall.Kqueue() // not inherited across fork
	if err != nil {
		return
	}
	defer syscall.Close(queue)

	events := []syscall.Kevent_t{{Fflags: syscall.NOTE_EXIT}}
	syscall.SetKevent(&events[0], pid, syscall.EVFILT_PROC, syscall.EV_ADD)
	if _, err := syscall.Kevent(queue, events, nil, nil); err != nil {
		return // ESRCH if it is exiting already
	}
	// Had the host reaped our child by now, the pid might be a stranger's.
	if _, exited := pollExit(pid); exited {
		return
	}
	for {
		if _, err := syscall.Kevent(queue, nil, events, nil); err != syscall.EINTR {
			return
		}
	}
}
