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
func (fd FD) Readable(limit time.Duration) bool {
	return poll(limit, pollFD{fd: int32(fd), events: pollIn})&(pollIn|pollHangUp) != 0
}

// Broken reports whether fd is a pipe whose other end is closed.
func (fd FD) Broken() bool { return poll(0, pollFD{fd: int32(fd)})&(pollError|pollHangUp) != 0 }

// SleepUntilHangUp is Sleep, but ends when the other end of a socket is closed.
func (fd FD) SleepUntilHangUp(d time.Duration) { poll(d, pollFD{fd: int32(fd)}) }

// AwaitEither waits until a read of a or b would not block. It passes over one that is -1.
func AwaitEither(a, b FD) {
	const decades = (1<<31 - 1) * time.Second
	poll(decades, pollFD{fd: int32(a), events: pollIn}, pollFD{fd: int32(b), events: pollIn})
}

const pollIn, pollError, pollHangUp = 0x1, 0x8, 0x10

type pollFD struct {
	fd              int32
	events, revents int16
}

// poll returns the events of the first of fds.
func poll(limit time.Duration, fds ...pollFD) int16 {
	left := syscall.NsecToTimespec(int64(limit)) // the kernel counts it down
	for errno := syscall.EINTR; errno == syscall.EINTR; {
		_, _, errno = syscall.Syscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), uintptr(unsafe.Pointer(&left)), 0, 0, 0)
	}
	return fds[0].revents
}
