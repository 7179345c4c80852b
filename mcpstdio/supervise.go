package mcpstdio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

// A policy says how members are supervised.
type policy struct {
	Restart
	use     func(ctx context.Context, name string, conn *Conn) error
	applied bool // by Apply, so that the group supervises them and no caller does
}

// Supervise keeps a server running in the group. It starts the server and calls
// use, which makes its handshake and works with the server until its context
// ends. If the server fails, that context ends with [Conn.Err] as its cause. If
// use finds the server at fault, it returns [Retry] with the reason. Either way,
// once use has returned and the old tree is over, Supervise waits as r says and
// calls use again with a new Conn. Nothing is replayed.
//
// Supervise always closes the server before it returns. It returns
//   - the error of a start that fails, which is not retried;
//   - ctx.Err() when ctx ends, [ErrGroupClosed] after Shutdown, and [ErrStopped]
//     after Stop, which are also the causes that use sees;
//   - an error that wraps the last failure, when r.Limit is used up;
//   - otherwise what use returned. If an SDK closed the Conn while use went on,
//     use's context ends a second later, and nil is replaced by that cause.
func (g *Group) Supervise(ctx context.Context, name string, s Server, r Restart, use func(context.Context, *Conn) error) error {
	r, err := r.withDefaults()
	if err != nil {
		return err
	}
	m := g.newMember(name, s, &policy{
		Restart: r,
		use:     func(ctx context.Context, _ string, conn *Conn) error { return use(ctx, conn) },
	})
	if err := g.add(m); err != nil {
		return err
	}
	conn, err := m.start(ctx)
	if err != nil {
		return err
	}
	return m.supervise(ctx, conn)
}

// supervise takes over from m's first start, and leaves m done.
func (m *member) supervise(ctx context.Context, conn *Conn) error {
	defer m.finish(nil) // even if use panics
	err := m.keepRunning(ctx, conn)
	if err != nil && m.dismissal(ctx) == nil {
		m.finish(err)
		if log := m.server.Logger; log != nil {
			log.Error("gave up on a server", "name", m.name)
		}
	}
	return err
}

func (m *member) keepRunning(ctx context.Context, conn *Conn) error {
	for inARow := 0; ; {
		began := time.Now()
		err := m.lend(ctx, conn)
		if time.Since(began) >= m.policy.ResetAfter {
			inARow = 0
		}
		if closeErr := conn.Close(); closeErr != nil {
			return errors.Join(err, closeErr) // a survivor may hold what the next server needs
		}

		m.changed()
		failure := failureOf(conn, err)
		switch {
		case m.dismissal(ctx) != nil:
			return m.dismissal(ctx)
		case len(m.restartNow) > 0:
			inARow = 0
		case failure == nil:
			return err
		case inARow >= m.policy.Limit:
			return fmt.Errorf("%w (gave up after %d restarts)", failure, inARow)
		default:
			if err := m.backOff(ctx, failure, inARow); err != nil {
				return err
			}
			inARow++
		}
		if conn, err = m.start(ctx); err != nil {
			return err
		}
	}
}

// failureOf returns why a closed server should be restarted, if it should.
// useErr is what its user returned.
func failureOf(conn *Conn, useErr error) error {
	if cause := context.Cause(conn.open); !errors.Is(cause, errClosed) {
		return cause
	}
	if _, asked := errors.AsType[*retryError](useErr); asked {
		return useErr
	}
	return nil
}

// dismissal returns why the server is no longer wanted, or nil.
func (m *member) dismissal(ctx context.Context) error {
	return cmp.Or(ctx.Err(), context.Cause(m.wanted))
}

// backOff records a failure, and waits until it is time for a restart.
func (m *member) backOff(ctx context.Context, failure error, inARow int) error {
	m.set(func() { m.err = failure })
	delay := m.policy.delay(inARow)
	if log := m.server.Logger; log != nil {
		// Without the failure: it quotes stderr, which may hold a secret.
		log.Warn("restarting a failed server", "name", m.name, "restart", inARow+1, "delay", delay)
	}
	select {
	case <-time.After(delay):
	case <-m.restartNow:
	case <-ctx.Done():
	case <-m.wanted.Done():
	}
	return m.dismissal(ctx)
}

// lend calls use with a context that ends with ctx or the connection. The end of
// ctx also closes the connection, in case use is blocked on it. Even if use
// panics, the server is on its way out afterwards.
func (m *member) lend(ctx context.Context, conn *Conn) error {
	defer conn.abandon()
	defer context.AfterFunc(ctx, conn.abandon)()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(m.awaitLoss(ctx, conn)) }()

	err := m.policy.use(ctx, m.name, conn)
	if cause := context.Cause(ctx); errors.Is(cause, errHungUp) && (err == nil || err == ctx.Err()) { //nolint:errorlint // a wrapped one says more
		err = cause
	}
	if m.policy.applied {
		return Retry(err)
	}
	return err
}

// awaitLoss waits until conn is of no more use or ctx ends, and says why.
func (m *member) awaitLoss(ctx context.Context, conn *Conn) error {
	_ = wait.For(ctx, conn.open.Done())
	switch cause := context.Cause(conn.open); {
	case m.wanted.Err() != nil:
		return context.Cause(m.wanted)
	case errors.Is(cause, errRestarting):
		return errRestarting
	case !errors.Is(cause, errClosed):
		return cause
	}
	if !m.policy.applied {
		_ = wait.For(ctx, conn.released)
		_ = wait.Sleep(ctx, hangUpLag)
	}
	return cmp.Or(context.Cause(m.wanted), errHungUp)
}
