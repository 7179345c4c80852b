// Package outpipe provides a pipe for a tree's output that can be ended without
// waiting for every holder of its write end, and without losing a byte.
package outpipe

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// A Reader is the read end of a pipe. Its methods may be called concurrently.
type Reader struct {
	file       *os.File
	finishing  atomic.Bool
	finishOnce sync.Once
	finished   chan struct{}

	mu   sync.Mutex // held while reading
	rest []byte     // what Finish took from the pipe
	err  error      // what follows rest
}

// New returns the two ends of a new pipe.
func New() (*Reader, *os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	return &Reader{file: r, finished: make(chan struct{})}, w, nil
}

func (r *Reader) Read(p []byte) (int, error) {
	if n, ok, err := r.readPipe(p); ok {
		return n, err
	}
	<-r.finished
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.rest) == 0 {
		return 0, r.err
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// readPipe reads from the pipe itself, unless Finish is taking over.
func (r *Reader) readPipe(p []byte) (n int, ok bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.finishing.Load() {
		return 0, false, nil
	}
	n, err = r.file.Read(p)
	if err != nil && r.finishing.Load() && interrupted(err) {
		return n, n > 0, nil
	}
	return n, true, err
}

// Finish moves what the pipe now holds into memory and closes the pipe. Reads
// return those bytes and then io.EOF.
func (r *Reader) Finish() {
	r.finishOnce.Do(func() {
		r.finishing.Store(true)
		r.evictReader()
		defer r.mu.Unlock()
		if r.rest, r.err = remaining(r.file); r.err == nil {
			r.err = io.EOF
		}
		_ = r.file.Close() // nothing is lost by failing to close a read end
		close(r.finished)
	})
}

// evictReader locks r.mu. It interrupts more than once because, on Windows, an
// interruption misses a read that is about to begin.
func (r *Reader) evictReader() {
	if r.mu.TryLock() {
		return
	}
	locked := make(chan struct{})
	go func() {
		r.mu.Lock()
		close(locked)
	}()
	for {
		interrupt(r.file)
		select {
		case <-locked:
			return
		case <-time.After(time.Millisecond):
		}
	}
}

// Close discards what is unread and closes the pipe. It unblocks a pending
// Read, and later ones fail with os.ErrClosed.
func (r *Reader) Close() error {
	r.Finish()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rest, r.err = nil, os.ErrClosed
	return nil
}
