package proctree

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"sync"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/stream"
)

// Output runs the tree and returns its standard output. If Stderr is nil, an
// [*ExitError] carries the standard error.
func (c *Cmd) Output() ([]byte, error) {
	if err := c.claim("Stdout", stream.Taken(c.Stdout)); err != nil {
		return nil, err
	}
	var stdout collector
	c.Stdout = &stdout
	if !stream.Taken(c.Stderr) {
		c.stderr = &stream.Excerpt{Head: 32 << 10, Tail: 32 << 10}
		c.Stderr = io.MultiWriter(c.stderr, cmp.Or(c.Stderr, io.Discard))
	}
	err := c.Run()
	return stdout.take(), err
}

// CombinedOutput runs the tree and returns its standard output and standard
// error, in the order written.
func (c *Cmd) CombinedOutput() ([]byte, error) {
	if err := c.claim("Stdout or Stderr", stream.Taken(c.Stdout) || stream.Taken(c.Stderr)); err != nil {
		return nil, err
	}
	var output collector
	c.Stdout, c.Stderr = &output, &output
	err := c.Run()
	return output.take(), err
}

// StdinPipe returns a pipe to the root's standard input. It is closed when the
// tree is over; close it sooner to send end of file. Except on Windows, it has a
// SetWriteDeadline method.
func (c *Cmd) StdinPipe() (io.WriteCloser, error) {
	if err := c.claim("Stdin", c.Stdin != nil); err != nil {
		return nil, err
	}
	childEnd, w, err := c.tree().Streams.InputPipe()
	if err != nil {
		return nil, err
	}
	c.Stdin = childEnd
	return w, nil
}

// StdoutPipe returns a pipe from the root's standard output. It can be read to
// its end before or after Wait, it ends even if a process outside the tree
// holds it open, and it need not be closed. It has a SetReadDeadline method.
// As the Stdin of another Cmd, it loses nothing that that Cmd does not read,
// and may be closed once that Cmd has started.
func (c *Cmd) StdoutPipe() (io.ReadCloser, error) { return c.outputPipe("Stdout", &c.Stdout) }

// StderrPipe is like [Cmd.StdoutPipe] for the standard error.
func (c *Cmd) StderrPipe() (io.ReadCloser, error) { return c.outputPipe("Stderr", &c.Stderr) }

func (c *Cmd) outputPipe(name string, field *io.Writer) (io.ReadCloser, error) {
	if err := c.claim(name, stream.Taken(*field)); err != nil {
		return nil, err
	}
	r, childEnd, err := c.tree().Streams.OutputPipe()
	if err != nil {
		return nil, err
	}
	*field = childEnd
	return r, nil
}

// claim returns why a stream can no longer be connected, or nil.
func (c *Cmd) claim(name string, set bool) error {
	switch {
	case c.tree().Begun():
		return engine.ErrStarted
	case set:
		return fmt.Errorf("proctree: %s already set", name)
	}
	return nil
}

// A collector keeps what is written to it until that is taken. A held leftover,
// or a copier that was abandoned, may write later.
type collector struct {
	mu    sync.Mutex
	buf   bytes.Buffer
	taken bool
}

func (c *collector) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.taken {
		return len(p), nil
	}
	return c.buf.Write(p)
}

func (c *collector) take() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.taken = true
	return c.buf.Bytes()
}
