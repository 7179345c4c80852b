//go:build unix

package helper

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
	"github.com/goproctree/go-proctree/internal/early/stop"
)

const readSize = 16 << 10

// An inbox reads the host's messages on the goroutine that acts on them, since each
// goroutine that blocks costs a helper a thread.
type inbox struct {
	socket   rawfile.FD
	host     hostProcess
	unread   []byte        // the start of a frame
	timeout  time.Duration // the socket's; 0 is none
	caughtUp bool          // the last read took all that there was
}

// receive waits up to limit for frames, which are valid only during the call of take.
// It reports false once the host has closed its end, or has died.
func (in *inbox) receive(limit time.Duration, take func(frame []byte)) (open bool) {
	limit = max(limit, time.Microsecond)
	if in.caughtUp {
		in.socket.SleepUntilHangUp(min(gatherTime, limit)) // a helper that lingers keeps the host's executable busy
	}
	if in.host.leftOpen(in.socket, limit == stop.Forever) {
		return false
	}
	in.setTimeout(limit)
	in.unread = slices.Grow(in.unread, readSize)
	n, err := in.socket.Read(in.unread[len(in.unread):cap(in.unread)])
	if n == 0 {
		in.caughtUp = false
		return errors.Is(err, syscall.EAGAIN)
	}
	in.caughtUp = n < readSize
	rest := in.unread[:len(in.unread)+n]
	for len(rest) >= numberSize {
		size := getNumber(rest)
		if size < 0 || size > maxFrame {
			return false
		}
		if int(size) > len(rest)-numberSize {
			break
		}
		take(rest[numberSize:][:size])
		rest = rest[numberSize+size:]
	}
	in.unread = append(in.unread[:0], rest...)
	return true
}

func (in *inbox) setTimeout(limit time.Duration) {
	if limit == stop.Forever {
		limit = 0
	}
	if limit != in.timeout {
		in.timeout = limit
		value := syscall.NsecToTimeval(int64(min(limit, time.Minute))) // macOS takes no long one
		_ = syscall.SetsockoptTimeval(int(in.socket), syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &value)
	}
}
