package rawfile

import (
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// brief is the length of a wait above which the poller's cost no longer shows.
const brief = 3 * time.Millisecond

var blocking sync.Mutex

// ReadableSoon waits briefly for fd, holding a thread. That ends a short wait sooner
// than the runtime's poller does. One caller at a time gets to wait.
func (fd FD) ReadableSoon() bool {
	if !blocking.TryLock() {
		return fd.Readable(0)
	}
	defer blocking.Unlock()
	return fd.Readable(brief)
}

// Readable waits up to limit until a read of fd would not block.
func (fd FD) Readable(limit time.Duration) bool { return fd.poll(pollIn, limit) }

// SleepUntilHangUp is Sleep, but ends when the other end of a socket is closed.
func (fd FD) SleepUntilHangUp(d time.Duration) { fd.poll(0, d) }

const pollIn, pollHangUp = 0x1, 0x10

func (fd FD) poll(events int16, limit time.Duration) bool {
	poll := struct {
		fd              int32
		events, revents int16
	}{fd: int32(fd), events: events}
	left := syscall.NsecToTimespec(int64(limit)) // the kernel counts it down
	for errno := syscall.EINTR; errno == syscall.EINTR; {
		_, _, errno = syscall.Syscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&poll)), 1, uintptr(unsafe.Pointer(&left)), 0, 0, 0)
	}
	return poll.revents&(pollIn|pollHangUp) != 0
}
