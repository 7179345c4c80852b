package proctree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/stream"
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

	// readPatience lets a Read of Stdin that is not blocked return, so that the
	// caller can reuse the reader after Wait.
	readPatience = 100 * time.Millisecond
)

// pump copies src to dst until one of them fails or src ends.
func pump(dst io.Writer, src io.Reader) (readErr, writeErr error) {
	buf := make([]byte, minBuffer)
	for {
		n, err := src.Read(buf)
		began := time.Now()
		if n > 0 {
			if written, err := dst.Write(buf[:n]); err != nil {
				return nil, err
			} else if written < n {
				return nil, io.ErrShortWrite
			}
		}
		if errors.Is(err, io.EOF) {
			return nil, nil
		}
		if err != nil {
			return err, nil
		}
		switch {
		case time.Since(began) > slowWrite:
			buf = buf[:minBuffer]
		case n == len(buf) && n < maxBuffer:
			buf = slices.Grow(buf, n)[:2*n]
		}
	}
}

// A feeder copies the caller's Stdin to the tree.
type feeder struct {
	pipe io.WriteCloser
	src  io.Reader
	done chan error
}

func newFeeder(pipe io.WriteCloser, src io.Reader) *feeder {
	return &feeder{pipe: pipe, src: src, done: make(chan error, 1)}
}

func (f *feeder) run() {
	err, _ := pump(f.pipe, f.src) // a tree is free not to read its input
	f.done <- err
	_ = f.pipe.Close()
}

func (f *feeder) wait() error {
	select {
	case err := <-f.done:
		return err
	case <-time.After(readPatience):
		return nil
	}
}

// A copier copies one of the tree's outputs to the caller's writer.
type copier struct {
	dst   io.Writer
	pipe  *stream.Reader
	steps atomic.Int64 // counts the start and the end of each write

	done chan struct{}
	err  error // set before done is closed
}

func newCopier(dst io.Writer, pipe *stream.Reader) *copier {
	return &copier{dst: dst, pipe: pipe, done: make(chan struct{})}
}

func (c *copier) Write(p []byte) (int, error) {
	c.steps.Add(1)
	defer c.steps.Add(1)
	return c.dst.Write(p)
}

func (c *copier) writing() bool { return c.steps.Load()%2 == 1 }

func (c *copier) run() {
	defer close(c.done)
	c.err = join(pump(c, c.pipe))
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
