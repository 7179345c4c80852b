package mcpstdio

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// A deadlineWriter is a server's stdin. Closing it never blocks, may be
// repeated, and ends a Write.
type deadlineWriter interface {
	io.WriteCloser
	SetWriteDeadline(time.Time) error
}

func (c *run) Write(p []byte) (int, error) {
	n, err := c.writeInTurn(p)
	switch {
	case err == nil, errors.Is(err, os.ErrDeadlineExceeded):
		return n, err
	case wait.AtMost(exitLag, c.open.Done()):
		return n, context.Cause(c.open)
	}
	defer c.stop()
	return n, c.failRunning("stdin")
}

func (c *run) writeInTurn(p []byte) (int, error) {
	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	if c.open.Err() != nil {
		return 0, errClosed
	}
	return c.stdin.Write(p)
}

func (c *run) SetWriteDeadline(t time.Time) error {
	_ = c.stdin.SetWriteDeadline(t) // it fails only once closed, which Write explains
	return nil
}

// closeStdin first gives a Write in progress time to finish.
func (c *run) closeStdin() {
	select {
	case c.writing <- struct{}{}:
		<-c.writing
	case <-time.After(min(c.exitWait, writeWait)):
	}
	_ = c.stdin.Close()
}
