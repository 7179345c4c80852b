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
	"github.com/goproctree/go-proctree/proctree"
)

// A Conn is a running server, as an io.ReadWriteCloser of newline-delimited
// JSON-RPC. Its methods are safe for concurrent use.
type Conn struct {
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

// Cmd returns the server's tree, which has been started. Its Result, once Close
// has returned, says how the server ended and what it left behind.
func (c *Conn) Cmd() *proctree.Cmd { return c.cmd }

// Err returns why the server ended. It is nil while the server runs, and if it
// was asked to exit and either succeeded or had to be stopped.
//
// If the server exited unasked, with any status, or failed by itself on its way
// out, the error gives its path and the end of its stderr, and wraps a
// [proctree.ExitError] with the last 4 KiB. If it broke the connection's rules,
// the error wraps a [TooLargeError] or a [StrayError]. If it was asked to exit
// and a filter on its output had to be stopped, it wraps [proctree.ErrCutShort].
func (c *Conn) Err() error {
	if wait.Closed(c.cmd.Done()) {
		<-c.ended // so that whoever saw the tree end also sees why
	}
	return c.failure()
}

// failure is Err without the wait for an exit to be judged.
func (c *Conn) failure() error {
	c.errMu.Lock()
	defer c.errMu.Unlock()
	return c.err
}

// Salvaged returns how many messages so far have come behind other text on their
// line. Read delivers them, but most clients would not.
func (c *Conn) Salvaged() int { return int(c.salvaged.Load()) }

// SetDeadline sets both the read and the write deadline.
func (c *Conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// SetReadDeadline makes a Read that would wait beyond t fail with an error that
// matches [os.ErrDeadlineExceeded]. Nothing is lost, and the server runs on. The
// zero time is no deadline.
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.deadlineMu.Lock()
	defer c.deadlineMu.Unlock()
	if c.draining {
		return nil
	}
	return c.stdout.SetReadDeadline(t)
}

// Read reads the server's messages, each unchanged and followed by one "\n". No
// part of a line is delivered until all of it is known to be a message.
//
// After the last message Read returns [Conn.Err], or io.EOF if that is nil. A
// crash is reported at once, even while other processes hold the server's
// stdout.
func (c *Conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	c.readMu.Lock()
	defer c.readMu.Unlock()
	if len(c.unread) == 0 && c.readErr == nil {
		message, err := c.nextMessage()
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
		c.unread = c.unread[n:]
		return n, nil
	}
	if err := c.Err(); err != nil && errors.Is(c.readErr, io.EOF) {
		return 0, err
	}
	return 0, c.readErr
}

// nextMessage returns the next message with its newline, and passes on the
// stray lines before it. An error other than io.EOF or a timeout has been
// recorded.
func (c *Conn) nextMessage() ([]byte, error) {
	for {
		line, err := c.lines.next()
		switch {
		case errors.Is(err, io.EOF):
			if !c.awaitEnd() {
				return nil, c.failRunning("stdout")
			}
			return nil, io.EOF
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, err
		case err != nil:
			return nil, c.fail(err)
		}
		// Each append overwrites a byte that the line reader is done with.
		if message := trimLine(line); isMessage(message) {
			return append(message, '\n'), nil
		}
		if text, message := splitTrailingMessage(line); message != nil && !c.strict {
			c.salvaged.Add(1)
			c.strayLines.write(text)
			c.strayLines.write([]byte("\n"))
			return append(message, '\n'), nil
		}
		c.strayLines.write(append(line, '\n'))
		if c.strict && !c.cutShort() {
			return nil, c.fail(&StrayError{Line: bytes.Clone(line)})
		}
	}
}

// cutShort reports whether the line just read lacks its newline because the
// server failed, which is then the better reason to give.
func (c *Conn) cutShort() bool {
	return c.lines.err != nil && c.awaitEnd() && c.Err() != nil
}

// failRunning fails a server that has outlived one of its pipes. Often its main
// thread has died and said why, and another keeps the process alive.
func (c *Conn) failRunning(pipe string) error {
	return c.fail(fmt.Errorf("it closed its %s and kept running%s", pipe, quoteStderr(c.cmd, tailOf(&c.stderr.tail))))
}

// awaitEnd waits for the server's end after that of its output, and reports
// whether it came.
func (c *Conn) awaitEnd() bool {
	select {
	case <-c.open.Done():
		<-c.ended
		return true
	case <-time.After(exitLag):
		return false
	}
}
