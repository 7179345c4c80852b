package mcpstdio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/printable/redact"
	"github.com/goproctree/go-proctree/mcpstdio/internal/jsonrpc"
	"github.com/goproctree/go-proctree/mcpstdio/internal/ondemand"
	"github.com/goproctree/go-proctree/mcpstdio/internal/record"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// OnDemand makes a server cost nothing until it is used. The zero value is a good default.
//
// The [Conn] answers the handshake, the lists and ping from a record of the server's
// own earlier answers, and starts a copy of the server at the first request that needs
// one. Each copy's lists are compared with those that were given, and the client is
// notified of a change. A copy that is never called is stopped after a minute.
//
// The Conn outlives its copies. If one fails, each open request gets an error, none
// is replayed, and the next request starts another. Cmd, Err and Salvaged tell of the
// latest copy; before the first, and after a start that failed, Cmd has not been started.
// Each copy gets the host's variables and directory as they are when it starts.
type OnDemand struct {
	// Idle, if positive, stops a copy that has not been called for so long, and its
	// state is then lost. That never happens while it has an open request, a
	// subscription to a resource or a task, nor if it was called and has a process that it
	// started after its handshake.
	Idle time.Duration

	// Records is the folder for records. Empty is proctree/records in [os.UserCacheDir].
	Records string

	// OnEnd, if not nil, is called with the Conn's Cmd and Err when a copy is over or
	// has failed to start. It must not close, stop or restart the server, which waits for it.
	OnEnd func(*proctree.Cmd, error)
}

// Reload makes a server on demand start afresh, as after a change to its code. It forgets
// the record, ends the running copy as Close would, and notifies the client that the lists
// have changed. It does not wait, but the next copy does. On any other Conn it
// fails with [errors.ErrUnsupported].
func (c *Conn) Reload() error {
	d, ok := c.link.(*demand)
	if !ok {
		return fmt.Errorf("mcpstdio: reloading a server that is not on demand: %w", errors.ErrUnsupported)
	}
	d.Reload()
	return nil
}

// A demand gives a session its copies, and ends them.
type demand struct {
	*ondemand.Session
	server  Server
	label   *label
	changed func(State, error)

	open context.Context // as in Conn
	end  context.CancelCauseFunc
	stop sync.Once

	// No copy starts once halted has ended, and the running one is stopped. killed cuts its grace short.
	halted, killed   context.Context
	haltNow, killNow context.CancelFunc

	run       atomic.Pointer[run]
	survivors error // the session's until it is done
}

func newDemand(ctx context.Context, s Server, l *label, changed func(State, error)) *demand {
	d := &demand{server: s, label: l, changed: changed}
	ctx = context.WithoutCancel(ctx)
	d.open, d.end = context.WithCancelCause(ctx)
	d.killed, d.killNow = context.WithCancel(ctx)
	d.halted, d.haltNow = context.WithCancel(d.killed)
	d.run.Store(d.unstarted(nil))
	d.Session = ondemand.New(ondemand.Config{
		Start:    d.start,
		Identity: s.identity,
		Records:  record.Folder{Path: s.OnDemand.Records},
		Idle:     s.OnDemand.Idle,
		Delay:    Restart{Delay: demandDelay, MaxDelay: demandMaxDelay}.delay,
		Limit:    max(s.MaxMessage, defaultMaxMessage),
	})
	return d
}

// unstarted stands for a run that has not been.
func (d *demand) unstarted(err error) *run {
	cmd := proctree.Command(d.server.Command, d.server.Args...)
	cmd.Options = d.server.Options
	return &run{cmd: cmd, stderr: &stderrPipe{}, err: err}
}

func (d *demand) latest() *run { return d.run.Load() }

func (d *demand) start() (ondemand.Copy, error) {
	if d.halted.Err() != nil {
		return nil, errHalted
	}
	d.changed(Starting, nil)
	r, err := start(d.halted, d.server, d.label)
	switch {
	case err != nil && d.halted.Err() != nil:
		return nil, errHalted
	case err != nil:
		err = fmt.Errorf("mcpstdio: %w", err)
		d.run.Store(d.unstarted(err))
		d.ended()
		return nil, err
	}
	d.run.Store(r)
	d.changed(Running, nil)
	go func() { // serverCopy.Close reports any failure
		// If the root has exited, its tree sees to the leftovers.
		if wait.For(d.halted, r.cmd.Done()) != nil && !r.exited() {
			_ = r.halt(d.killed)
		}
		if wait.For(d.killed, r.cmd.Done()) != nil {
			_ = r.cmd.Kill()
		}
	}()
	return &serverCopy{r, d}, nil
}

func (d *demand) ended() {
	r := d.latest()
	d.changed(Asleep, r.Err())
	if onEnd := d.server.OnDemand.OnEnd; onEnd != nil {
		onEnd(r.cmd, r.Err())
	}
}

func (d *demand) failure() error {
	if cause := context.Cause(d.open); !errors.Is(cause, errClosed) {
		return cause
	}
	return nil
}

func (d *demand) Err() error { return cmp.Or(d.failure(), d.latest().Err()) }

func (d *demand) Read(p []byte) (int, error) {
	n, err := d.Session.Read(p)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(d.Err(), err)
	}
	return n, err
}

func (d *demand) Write(p []byte) (int, error) {
	n, err := d.Session.Write(p)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		d.stopBecause(err)
		err = context.Cause(d.open)
	}
	return n, err
}

// stopBecause waits as a Write would have, for as long as the server is taking what was written.
func (d *demand) stopBecause(cause error) {
	d.stop.Do(func() {
		d.end(cause)
		d.CloseWrite()
		go func() {
			for last, now := -1, d.Unsent(); now != last; last, now = now, d.Unsent() {
				wait.AtMost(d.server.ExitWait, d.Done())
			}
			d.haltNow()
		}()
	})
}

func (d *demand) halt(ctx context.Context) error {
	d.haltNow()
	d.stopBecause(errClosed)
	if r := d.latest(); r.exited() {
		go r.halt(d.killed) //nolint:errcheck // serverCopy.Close reports it
	}
	return d.await(ctx)
}

func (d *demand) shutdown(ctx context.Context) error {
	d.stopBecause(errClosed)
	d.Discard()
	return d.await(ctx)
}

func (d *demand) await(ctx context.Context) error {
	defer context.AfterFunc(ctx, d.killNow)()
	<-d.Done()
	return d.survivors
}

// A serverCopy is a run as an [ondemand.Copy].
type serverCopy struct {
	*run
	demand *demand
}

func (c *serverCopy) Next() ([]byte, []jsonrpc.Message, error) {
	line, messages, err := c.nextMessage()
	if c.readErr = err; errors.Is(err, io.EOF) {
		err = cmp.Or(c.Err(), err)
	}
	return line, messages, err
}

func (c *serverCopy) CloseWrite()           { c.stop() }
func (c *serverCopy) Done() <-chan struct{} { return c.cmd.Done() }

func (c *serverCopy) Fail(reason string) {
	reason = printable.Escape(redact.ForCommand(c.cmd.Args, c.cmd.Env).Text(reason))
	_ = c.fail(errors.New(reason + quoteStderr(c.cmd, c.stderr.lastWords())))
	c.stop()
}

func (c *serverCopy) Warn(text string) {
	c.logs.write([]byte("[mcpstdio: " + printable.Escape(text) + "]\n"))
}

// Processes includes the spared, such as a browser that was opened for a login.
func (c *serverCopy) Processes() (pids []int, err error) {
	members, err := c.cmd.Members()
	for _, m := range members {
		pids = append(pids, m.Pid)
	}
	if sparer, err := engine.As[driver.Sparer](engine.Of(c.cmd), "spare"); err == nil {
		pids = append(pids, sparer.Spared()...)
	}
	return pids, err
}

func (c *serverCopy) Close() {
	c.demand.survivors = errors.Join(c.demand.survivors, c.shutdown(c.demand.killed))
	c.demand.ended()
}
