package stream

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// A Reader is the read end of a pipe. Its methods may be called concurrently.
type Reader struct {
	file     *os.File
	writeEnd *os.File     // only to be recognised by
	terminal bool         // file is the host's end of a pseudo-terminal
	taken    atomic.Int64 // bytes that have left the pipe

	gate sync.Mutex // holds reads back while one of the other methods runs

	mu       sync.Mutex // held while reading
	rest     []byte     // out of the pipe, and not yet read
	err      error      // what follows rest, once the pipe is closed
	deadline time.Time
	alarm    *time.Timer   // ends a read at the deadline
	caughtUp chan struct{} // to be closed by a read that finds rest empty
	forwards int           // how many children are being fed
	closing  bool          // Close waits for forwards to be zero
}

// Pipe returns a pipe that can be ended without waiting for every holder of its
// write end, and without losing a byte.
func Pipe() (*Reader, *os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	return &Reader{file: r, writeEnd: w}, w, nil
}

// TerminalReader reads the host's end of a pseudo-terminal as if it were a pipe's. It owns that.
func TerminalReader(hostEnd *os.File) *Reader { return &Reader{file: hostEnd, terminal: true} }

func (r *Reader) Read(p []byte) (int, error) { return r.readUntil(nil, p) }

// readUntil is Read, but it also gives io.EOF once stop has been closed.
func (r *Reader) readUntil(stop <-chan struct{}, p []byte) (int, error) {
	for {
		r.gate.Lock()
		r.gate.Unlock() //nolint:gocritic,staticcheck // it only waits its turn
		if n, again, err := r.tryRead(stop, p); !again {
			return n, err
		}
	}
}

func (r *Reader) tryRead(stop <-chan struct{}, p []byte) (n int, again bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case wait.Closed(stop):
		return 0, false, io.EOF
	case !r.deadline.IsZero() && !time.Now().Before(r.deadline):
		return 0, false, os.ErrDeadlineExceeded
	case len(r.rest) > 0:
		n = copy(p, r.rest)
		r.rest = r.rest[n:]
		return n, false, nil
	}
	r.catchUp()
	if r.err != nil {
		return 0, false, r.err
	}
	n, err = r.file.Read(p)
	r.taken.Add(int64(n))
	if interrupted(err) {
		return n, n == 0, nil
	}
	if r.terminal && err != nil { // Linux says EIO when the last writer has gone
		err = io.EOF
	}
	return n, false, err
}

func (r *Reader) catchUp() {
	if r.caughtUp != nil {
		close(r.caughtUp)
		r.caughtUp = nil
	}
}

// betweenReads calls f with r.mu held. A read that was blocked begins again.
func (r *Reader) betweenReads(f func()) {
	r.gate.Lock()
	defer r.gate.Unlock()
	if !r.mu.TryLock() {
		// On Windows, an interruption misses a read that is about to begin.
		locked := wait.Go(r.mu.Lock)
		for interrupt(r.file); !wait.AtMost(time.Millisecond, locked); {
			interrupt(r.file)
		}
		allowReads(r.file)
	}
	defer r.mu.Unlock()
	f()
}

// takeQueued moves the bytes that are in the pipe now to rest, and none that a
// surviving writer adds.
func (r *Reader) takeQueued() error {
	if r.terminal {
		more := readQueued(r.file)
		r.taken.Add(int64(len(more)))
		r.rest = append(r.rest, more...)
		return nil
	}
	size, err := queued(r.file)
	if err != nil {
		return err
	}
	more := make([]byte, size)
	n, err := io.ReadFull(r.file, more)
	r.taken.Add(int64(n))
	r.rest = append(r.rest, more[:n]...)
	return err
}

// MakeRoom moves what the pipe holds into memory, unless limit bytes wait there
// already. It reports whether the next write will go through or fail at once.
func (r *Reader) MakeRoom(limit int) (made bool) {
	r.betweenReads(func() { made = r.err != nil || len(r.rest) < limit && r.takeQueued() == nil })
	return made
}

// Arrived returns how many bytes have been written to the pipe, and how many of them it holds.
func (r *Reader) Arrived() (all int64, unread int) {
	if !r.mu.TryLock() { // a read is under way, and leaves nothing waiting
		return r.taken.Load(), 0
	}
	defer r.mu.Unlock()
	unread, _ = queued(r.file) // a closed pipe holds nothing
	return r.taken.Load() + int64(unread), unread
}

// CatchUp returns a channel that is closed when a read asks for more than has
// been written by now. A goroutine that copies r has delivered it all by then.
func (r *Reader) CatchUp() (caughtUp <-chan struct{}) {
	r.betweenReads(func() {
		if r.err == nil {
			_ = r.takeQueued() // the next read meets the same error
		}
		if r.caughtUp == nil {
			r.caughtUp = make(chan struct{})
		}
		caughtUp = r.caughtUp
	})
	return caughtUp
}

// Held reports whether more may yet be written: the pipe is open, and some process
// has its write end.
func (r *Reader) Held() (held bool) {
	r.betweenReads(func() { held = r.err == nil && r.takeQueued() == nil && heldWhenEmpty(r.file) })
	return held
}

// Finish moves what the pipe now holds into memory and closes the pipe. Reads
// return those bytes and then io.EOF.
func (r *Reader) Finish() { r.betweenReads(r.finish) }

func (r *Reader) finish() {
	if r.err != nil {
		return
	}
	if r.err = r.takeQueued(); r.err == nil {
		r.err = io.EOF
	}
	_ = r.file.Close() // nothing is lost by failing to close a read end
}

// Close discards what is unread and closes the pipe. It unblocks a pending
// Read, and later ones fail with os.ErrClosed. A child that Forward feeds has, as
// it were, a copy of its own: the pipe then closes when that child is over.
func (r *Reader) Close() error {
	r.betweenReads(func() {
		r.closing = true
		r.closeIfDue()
	})
	return nil
}

func (r *Reader) closeIfDue() {
	if r.closing && r.forwards == 0 {
		_ = r.file.Close()
		r.rest, r.err = nil, os.ErrClosed
	}
}

// SetReadDeadline is [os.File.SetReadDeadline], and works on Windows too.
func (r *Reader) SetReadDeadline(t time.Time) error {
	r.betweenReads(func() {
		if r.alarm != nil {
			r.alarm.Stop()
		}
		if r.deadline = t; !t.IsZero() {
			left := time.Until(t)
			r.deadline = time.Now().Add(left) // on the alarm's clock
			r.alarm = time.AfterFunc(left, func() { r.betweenReads(func() {}) })
		}
	})
	return nil
}

// SetDeadline is SetReadDeadline.
func (r *Reader) SetDeadline(t time.Time) error { return r.SetReadDeadline(t) }
