//go:build darwin || freebsd || linux || netbsd || openbsd

package stream

import (
	"errors"
	"os"
	"time"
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
