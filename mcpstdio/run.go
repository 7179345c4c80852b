package mcpstdio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/proctree"
)

// A run is one process tree of a server, from its start to its end.
type run struct {
	cmd      *proctree.Cmd
	path     string // of the program, for errors
	exitWait time.Duration
	strict   bool

	stdin      deadlineWriter
	stdout     *stream.Reader
	stderr     *stderrPipe
	logs       *relay
	strayLines *labeler // in front of logs, or of a relay of its own

	// open ends when the server fails, with that as its cause, or when it is
	// asked to exit, with a cause that matches errClosed.
	open context.Context
	end  context.CancelCauseFunc

	ended    chan struct{} // closed when the exit is judged and stdout has an end
	released chan struct{} // closed when the tree is over and stderr is read

	stopOnce, drainOnce sync.Once

	writing chan struct{} // holds a token for the whole of a Write

	deadlineMu sync.Mutex
	draining   bool // so read deadlines no longer apply

	salvaged atomic.Int64

	readMu  sync.Mutex
	lines   lineReader // Read's until readErr is set, and then drain's
	unread  []byte     // the rest of the message that Read is delivering
	readErr error

	errMu sync.Mutex
	err   error
}

func (c *run) latest() *run { return c }

func (c *run) Err() error {
	if wait.Closed(c.cmd.Done()) {
		<-c.ended // so that whoever saw the tree end also sees why
	}
	return c.failure()
}

// failure is Err without the wait for an exit to be judged.
func (c *run) failure() error {
	c.errMu.Lock()
	defer c.errMu.Unlock()
	return c.err
}

func (c *run) SetReadDeadline(t time.Time) error {
	c.deadlineMu.Lock()
	defer c.deadlineMu.Unlock()
	if c.draining {
		return nil
	}
	return c.stdout.SetReadDeadline(t)
}

func (c *run) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	c.readMu.Lock()
	defer c.readMu.Unlock()
	if len(c.unread) == 0 && c.readErr == nil {
		message, _, err := c.nextMessage()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return 0, err
		}
		c.unread, c.readErr = message, err
		if err != nil {
			c.abandon()
		}
	}
	if len(c.unread) > 0 {
		n := copy(p, c.unread)
		if c.unread = c.unread[n:]; len(c.unread) == 0 {
			c.unread = nil // or it would keep a large buffer
		}
		return n, nil
	}
	if err := c.Err(); err != nil && errors.Is(c.readErr, io.EOF) {
		return 0, err
	}
	return 0, c.readErr
}

// nextMessage returns the next line of messages with its newline, and passes on
// the stray lines before it. An error other than io.EOF or a timeout has been
// recorded.
func (c *run) nextMessage() ([]byte, []jsonrpc.Message, error) {
	for {
		line, err := c.lines.next()
		switch {
		case errors.Is(err, io.EOF):
			if !c.awaitEnd() {
				return nil, nil, c.failRunning("stdout")
			}
			return nil, nil, io.EOF
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, nil, err
		case err != nil:
			return nil, nil, c.fail(err)
		}
		// Each append overwrites a byte that the line reader is done with.
		trimmed := jsonrpc.Trim(line)
		if messages := jsonrpc.Parse(trimmed); messages != nil {
			return append(trimmed, '\n'), messages, nil
		}
		if text, rest, messages := jsonrpc.Salvage(line); messages != nil && !c.strict {
			c.salvaged.Add(1)
			c.strayLines.write(text)
			c.strayLines.write([]byte("\n"))
			return append(rest, '\n'), messages, nil
		}
		c.strayLines.write(append(line, '\n'))
		if c.strict && !c.cutShort() {
			return nil, nil, c.fail(&StrayError{Line: bytes.Clone(line)})
		}
	}
}

// cutShort reports whether the line just read lacks its newline because the
// server failed, which is then the better reason to give.
func (c *run) cutShort() bool {
	return c.lines.err != nil && c.awaitEnd() && c.Err() != nil
}

// failRunning fails a server that has outlived one of its pipes. Often its main
// thread has died and said why, and another keeps the process alive.
func (c *run) failRunning(pipe string) error {
	return c.fail(fmt.Errorf("it closed its %s and kept running%s", pipe, quoteStderr(c.cmd, tailOf(&c.stderr.tail))))
}

// awaitEnd waits for the server's end after that of its output, and reports
// whether it came.
func (c *run) awaitEnd() bool {
	select {
	case <-c.open.Done():
		<-c.ended
		return true
	case <-time.After(exitLag):
		return false
	}
}
