package stream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

const (
	// An idle tree holds only small buffers; a busy stream's buffer grows.
	minBuffer = 4 << 10
	maxBuffer = 64 << 10

	// slowWrite is a write after which the buffer is small again, so that a slow
	// writer shows progress.
	slowWrite = 100 * time.Millisecond

	// stallLimit is how long one Write may hold up a tree that was told to stop.
	stallLimit = 3 * time.Second

	// readLimit lets a Read of Stdin that is not blocked return, so that the caller can
	// reuse the reader after Wait.
	readLimit = 250 * time.Millisecond

	// closeLimit is for Windows, where closing a pipe can wait behind a write that an
	// escapee never reads.
	closeLimit = time.Second
)

// pump copies src to dst until one of them fails or src ends.
func pump(dst io.Writer, src io.Reader) error {
	buf := make([]byte, minBuffer)
	for {
		n, err := src.Read(buf)
		began := time.Now()
		if n > 0 {
			if written, err := dst.Write(buf[:n]); err != nil {
				return err
			} else if written < n {
				return io.ErrShortWrite
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch {
		case time.Since(began) > slowWrite:
			buf = buf[:minBuffer]
		case n == len(buf) && n < maxBuffer:
			buf = slices.Grow(buf, n)[:2*n]
		}
	}
}

// A feeder copies the caller's Stdin to the command.
type feeder struct {
	pipe    *inputPipe
	src     io.Reader
	writing atomic.Bool

	done chan struct{}
	err  error // set before done is closed
}

var errUnread = errors.New("the command does not read its input")

func (f *feeder) Write(p []byte) (int, error) {
	f.writing.Store(true)
	defer f.writing.Store(false)
	n, err := f.pipe.Write(p)
	if err != nil {
		return n, errUnread
	}
	return n, nil
}

func (f *feeder) run() {
	defer f.pipe.Close()
	defer close(f.done)
	if _, err := io.Copy(f, f.src); !errors.Is(err, errUnread) { // it is free not to
		f.err = err
	}
}

// held reports whether some process is still being fed. A nil feeder feeds none.
func (f *feeder) held() bool {
	return f != nil && !wait.Closed(f.done) && (f.writing.Load() || hasReader(f.pipe.File))
}

// A copier copies one of the command's outputs to the caller's writer.
type copier struct {
	dst   io.Writer // nil drops the output
	ends  *os.File  // to be closed at the end, or nil
	pipe  *Reader
	steps atomic.Int64 // counts the start and the end of each write

	done chan struct{}
	err  error // set before done is closed
}

func (c *copier) Write(p []byte) (int, error) {
	if c.dst == nil {
		return len(p), nil
	}
	c.steps.Add(1)
	defer c.steps.Add(1)
	return c.dst.Write(p)
}

func (c *copier) writing() bool { return c.steps.Load()%2 == 1 }

func (c *copier) run() {
	defer close(c.done)
	c.err = pump(c, c.pipe)
	_ = c.ends.Close()
	_ = c.pipe.Close() // after a failure, members get a broken pipe instead of blocking
}

// wait waits for the rest of the output: without limit until stopping ends, and
// then for as long as the writer makes progress.
func (c *copier) wait(stopping context.Context) error {
	_ = wait.For(stopping, c.done)
	for {
		before := c.steps.Load()
		if wait.AtMost(stallLimit, c.done) {
			return c.err
		}
		if c.steps.Load() == before {
			_ = c.pipe.Close()
			return fmt.Errorf("proctree: output abandoned: a write was blocked for %v", stallLimit)
		}
	}
}
