package mcpstdio

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree"
)

// A Conn is a server, as an io.ReadWriteCloser of newline-delimited JSON-RPC.
// Its methods are safe for concurrent use. [OnDemand] says what differs for a
// server that starts on demand.
type Conn struct {
	link link

	// open ends when the connection fails, with that as its cause, or when it is
	// closed, with a cause that matches errClosed.
	open     context.Context
	done     <-chan struct{}
	released <-chan struct{} // closed after done, when stderr has been read
}

// A link is what stands behind a Conn: one run of the server, or a demand, which has many in turn.
type link interface {
	io.ReadWriter
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
	Err() error

	latest() *run
	failure() error                     // of the connection as a whole
	stopBecause(cause error)            // CloseWrite, with the error for later writes
	halt(ctx context.Context) error     // Stop
	shutdown(ctx context.Context) error // Close, but it kills the tree if ctx ends first
}

// Read reads the server's messages, each unchanged and followed by one "\n". No
// part of a line is delivered until all of it is known to be a message.
//
// After the last message Read returns [Conn.Err], or io.EOF if that is nil. A
// crash is reported at once, even while other processes hold the server's
// stdout.
func (c *Conn) Read(p []byte) (int, error) { return c.link.Read(p) }

// Write writes p, unchanged and whole, to the server's stdin. It blocks while
// the server does not read, until the write deadline, the server's end or Close.
// Once the server has failed it returns [Conn.Err], and after Close an error
// that matches [os.ErrClosed].
func (c *Conn) Write(p []byte) (int, error) { return c.link.Write(p) }

// SetDeadline sets both the read and the write deadline.
func (c *Conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// SetReadDeadline makes a Read that would wait beyond t fail with an error that
// matches [os.ErrDeadlineExceeded]. Nothing is lost, and the server runs on. The
// zero time is no deadline.
func (c *Conn) SetReadDeadline(t time.Time) error { return c.link.SetReadDeadline(t) }

// SetWriteDeadline makes a Write that would last beyond t fail with an error
// that matches [os.ErrDeadlineExceeded]. The server runs on, and may have got a
// part of the message: write the rest, or close the Conn. The zero time is no
// deadline.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.link.SetWriteDeadline(t) }

// Close ends the server, and returns when no process of its tree is alive. A
// Write in progress may first finish, for 2 s at most and no longer than
// ExitWait. Then Close closes stdin and gives the server ExitWait to exit,
// reading its output all the while and discarding the messages. Only then is the
// tree stopped, so a server that exits in time gets no signal. Blocked Reads and
// Writes return.
//
// Close fails only if the tree could not be ended; [Conn.Err] says how the
// server fared. It may be called any number of times.
func (c *Conn) Close() error { return c.link.shutdown(context.Background()) }

// CloseWrite begins what Close does and returns at once, but leaves the
// server's last messages to be read. Keep reading, or the server may block and
// be stopped when ExitWait is over. The error is always nil.
func (c *Conn) CloseWrite() error {
	c.link.stopBecause(errClosed)
	return nil
}

// Stop is CloseWrite with no ExitWait: it stops the tree at once, and returns, as
// [proctree.Cmd.Stop] does. Call Close afterwards.
func (c *Conn) Stop(ctx context.Context) error { return c.link.halt(ctx) }

// Done returns a channel that is closed when none of the server's processes is
// alive, and none will be started.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Cmd returns the server's tree. Its Result, once Close has returned, says how
// the server ended and what it left behind.
func (c *Conn) Cmd() *proctree.Cmd { return c.link.latest().cmd }

// Err returns why the server ended. It is nil while the server runs, and if it
// was asked to exit and either succeeded or had to be stopped.
//
// If the server exited unasked, with any status, or failed by itself on its way
// out, the error gives its path and the end of its stderr, and wraps a
// [proctree.ExitError] with the last 4 KiB. If it broke the connection's rules,
// the error wraps a [TooLargeError] or a [StrayError]. If it was asked to exit
// and a filter on its output had to be stopped, it wraps [proctree.ErrCutShort].
func (c *Conn) Err() error { return c.link.Err() }

// Salvaged returns how many messages so far have come behind other text on their
// line. Read delivers them, but most clients would not.
func (c *Conn) Salvaged() int { return int(c.link.latest().salvaged.Load()) }

// usable reports whether the connection has neither failed nor been closed.
func (c *Conn) usable() bool { return c.open.Err() == nil && !wait.Closed(c.done) }

// abandon is Close without the wait.
func (c *Conn) abandon() {
	_ = c.CloseWrite()
	go c.Close()
}
