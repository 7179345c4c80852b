//go:build darwin || freebsd || linux || netbsd || openbsd

package stream

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

func interrupt(f *os.File) {
	_ = f.SetReadDeadline(time.Unix(1, 0)) // fails only if f is closed, and then no read is pending
}

func interrupted(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

func allowReads(f *os.File) { _ = f.SetReadDeadline(time.Time{}) }

// queued returns how many bytes are in the pipe.
func queued(f *os.File) (size int, err error) {
	conn, err := f.SyscallConn()
	if err != nil {
		return 0, err
	}
	var sizeErr error
	err = conn.Control(func(fd uintptr) { size, sizeErr = bytesQueued(int(fd)) })
	return size, errors.Join(err, sizeErr)
}

// readQueued reads what a terminal holds, which it cannot say beforehand.
func readQueued(f *os.File) (data []byte) {
	const most = 1 << 20 // more than any kernel holds; a writer could otherwise feed it for ever
	conn, err := f.SyscallConn()
	if err != nil {
		return nil
	}
	_ = conn.Control(func(fd uintptr) { // a closed one holds nothing
		for buf := make([]byte, minBuffer); len(data) < most; {
			n, _ := rawfile.FD(fd).Read(buf)
			if n <= 0 {
				return
			}
			data = append(data, buf[:n]...)
		}
	})
	return data
}

func heldWhenEmpty(r *os.File) bool { return hasWriter(r) }

// hasWriter reports whether r is the open read end of a pipe whose write end some
// process has. It disturbs no Read.
func hasWriter(r *os.File) bool { return hasPeer(r, unix.O_RDONLY, unix.POLLIN) }

// hasReader is the like of hasWriter for a write end.
func hasReader(w *os.File) bool { return hasPeer(w, unix.O_WRONLY, unix.POLLOUT) }

func hasPeer(f *os.File, mode int, event int16) (has bool) {
	conn, err := f.SyscallConn()
	if err != nil {
		return false
	}
	_ = conn.Control(func(fd uintptr) { // a closed file has no peer
		flags, _ := unix.FcntlInt(fd, unix.F_GETFL, 0)
		poll := []unix.PollFd{{Fd: int32(fd), Events: event}}
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(poll, 0)
		}
		bothWays := flags&unix.O_ACCMODE == unix.O_RDWR // as on the BSDs
		has = (bothWays || flags&unix.O_ACCMODE == mode) && poll[0].Revents&(unix.POLLHUP|unix.POLLERR) == 0
	})
	return has
}

// openNull opens the null device for a child. It spares os.OpenFile's five system calls to
// find that the runtime's poller will not take it.
func openNull() (*os.File, error) {
	fd, err := rawfile.Open(os.DevNull, os.O_RDWR)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: os.DevNull, Err: err}
	}
	return os.NewFile(uintptr(fd), os.DevNull), nil
}
