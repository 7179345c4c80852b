//go:build unix

package outpipe

import (
	"errors"
	"io"
	"os"
	"time"
)

func interrupt(f *os.File) {
	_ = f.SetReadDeadline(time.Unix(1, 0)) // fails only if f is closed, and then no read is pending
}

func interrupted(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

// remaining returns the bytes that are in the pipe now, and none that a
// surviving writer adds.
func remaining(f *os.File) ([]byte, error) {
	conn, err := f.SyscallConn()
	if err != nil {
		return nil, err
	}
	var size int
	var sizeErr error
	err = conn.Control(func(fd uintptr) { size, sizeErr = bytesQueued(int(fd)) })
	if err = errors.Join(err, sizeErr, f.SetReadDeadline(time.Time{})); err != nil {
		return nil, err
	}
	rest := make([]byte, size)
	n, err := io.ReadFull(f, rest)
	return rest[:n], err
}
