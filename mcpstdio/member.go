package mcpstdio

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/stream"
)

// A State is where a server of a [Group] is in its life.
type State string

// The states of a server.
const (
	Starting   State = "starting"
	Running    State = "running"    // its handshake may be yet to come
	Asleep     State = "asleep"     // it is on demand, and its Conn is open with no process behind it
	Restarting State = "restarting" // it has ended, and will be started again
	Stopped    State = "stopped"    // it was closed on purpose
	Removed    State = "removed"    // it has left the group, which only Watch can tell
	Failed     State = "failed"     // it has ended or did not start, and is not tried again
)

// A Status says how a server of a [Group] is faring.
type Status struct {
	State    State
	Restarts int    // in all, whatever their reason
	Err      error  // the last failure, even if the server has since been restarted
	Stderr   string // the last 4 KiB of its latest run, as the server wrote them
}

// A member is a name in a Group, and the runs of the server that holds it.
type member struct {
	name   string
	server Server
	policy *policy // nil if it is not supervised
	label  label

	changed  func() // follows each event that may change its state
	outdated bool   // Apply is taking it out; guarded by the group's lock

	// These are guarded by the lock of the group's news.
	published Status
	replaced  bool // it has lost its name

	wanted context.Context // ends when the group stops the server, and says why
	unwant context.CancelCauseFunc

	restartNow chan struct{} // holds a request of Group.Restart
	done       chan struct{} // closed when no start is to come, and use has returned
	starting   sync.Mutex    // held during a start

	mu       sync.Mutex
	conn     *Conn // of the latest run
	inStart  bool
	behind   State // what is behind conn, if that is on demand
	restarts int
	err      error // the last failure before that run, or the one that ended it all
	gaveUp   bool
}

func (g *Group) newMember(name string, s Server, p *policy) *member {
	m := &member{name: name, server: s.clone(), policy: p, restartNow: make(chan struct{}, 1), done: make(chan struct{})}
	m.changed = func() { g.news.look(m) }
	m.wanted, m.unwant = context.WithCancelCause(context.Background())
	m.label.text = "[" + printable.Escape(name) + "] "
	m.label.needed.Store(s.Stderr == nil || stream.SameWriter(s.Stderr, os.Stderr))
	return m
}

// start begins a run. If it fails, or nothing supervises m, m is done.
func (m *member) start(ctx context.Context) (conn *Conn, err error) {
	m.starting.Lock()
	defer m.starting.Unlock()
	m.set(func() { m.inStart = true })
	defer m.set(func() { m.inStart = false })
	select {
	case <-m.restartNow: // this start answers it
	default:
	}
	if m.wanted.Err() == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(m.wanted, cancel)()
		conn, err = connect(ctx, m.server, &m.label, m.copyChanged)
	}
	if conn != nil {
		m.set(func() {
			if m.conn != nil {
				m.restarts++
			}
			m.conn, m.behind = conn, Asleep
		})
		go m.follow(conn)
	}
	if cause := context.Cause(m.wanted); cause != nil {
		m.finish(nil)
		return nil, cause // stop closes what may have started
	}
	if err != nil || m.policy == nil {
		m.finish(err)
	}
	return conn, err
}

// follow publishes the end of conn, and any failure on its way out.
func (m *member) follow(conn *Conn) {
	<-conn.open.Done()
	m.changed()
	<-conn.released
	m.changed()
}

// set makes a change under m's lock, and publishes it.
func (m *member) set(change func()) {
	defer m.changed()
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *member) copyChanged(state State, failure error) {
	m.set(func() { m.behind, m.err = state, cmp.Or(failure, m.err) })
}

// finish marks m as done, having failed if failure is not nil.
func (m *member) finish(failure error) {
	m.set(func() {
		if !wait.Closed(m.done) {
			m.err, m.gaveUp = cmp.Or(failure, m.err), failure != nil
			close(m.done)
		}
	})
}

// stop closes the server for good, and kills it if ctx ends first.
func (m *member) stop(ctx context.Context, cause error) error {
	m.unwant(cause)
	m.changed()
	defer m.changed()
	m.starting.Lock()
	conn := m.latest()
	m.starting.Unlock()
	return closeBecause(ctx, conn, context.Cause(m.wanted))
}

// retire stops the server, and waits until its supervisor is done with it.
func (m *member) retire(ctx context.Context) error {
	if err := m.stop(ctx, ErrStopped); err != nil {
		return err
	}
	return wait.For(ctx, m.done)
}

// interrupt closes the server, for its supervisor to start it again at once.
func (m *member) interrupt(ctx context.Context) error {
	conn := m.latest()
	m.starting.Lock()
	if m.latest() != conn { // a start was under way, and answers it
		m.starting.Unlock()
		return nil
	}
	select {
	case m.restartNow <- struct{}{}:
	default:
	}
	m.starting.Unlock()
	return closeBecause(ctx, conn, errRestarting)
}

func closeBecause(ctx context.Context, conn *Conn, cause error) error {
	if conn == nil {
		return nil
	}
	conn.link.stopBecause(fmt.Errorf("%w: %w", errClosed, cause))
	return conn.link.shutdown(ctx)
}

func (m *member) latest() *Conn {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.conn
}

func (m *member) supervised() bool {
	return m.policy != nil && m.wanted.Err() == nil && !wait.Closed(m.done)
}

// vacant reports whether m's name may be used again.
func (m *member) vacant() bool {
	done, unwanted := wait.Closed(m.done), m.wanted.Err() != nil // first: a start that begins after that starts nothing
	m.mu.Lock()
	defer m.mu.Unlock()
	return (done || unwanted && !m.inStart) && (m.conn == nil || wait.Closed(m.conn.done))
}

// forgettable reports whether m's own user closed it, and nothing went wrong.
func (m *member) forgettable() bool {
	return m.wanted.Err() == nil && m.vacant() && m.status().State == Stopped
}

func (m *member) status() Status {
	m.mu.Lock()
	s := Status{Restarts: m.restarts, Err: m.err}
	conn, behind, gaveUp, done := m.conn, m.behind, m.gaveUp, wait.Closed(m.done)
	m.mu.Unlock()

	open := conn != nil && conn.open.Err() == nil // first, since a failure is known before it ends
	var failure error
	if conn != nil {
		failure, s.Stderr = conn.link.failure(), string(tailOf(&conn.link.latest().stderr.tail))
	}
	if !gaveUp {
		s.Err = cmp.Or(failure, s.Err)
	}
	switch {
	case gaveUp, m.policy == nil && failure != nil:
		s.State = Failed
	case m.wanted.Err() != nil:
		s.State = Stopped
	case conn == nil:
		s.State = Starting
	case open && m.server.OnDemand != nil:
		s.State = behind
	case open:
		s.State = Running
	case done, m.policy == nil:
		s.State = Stopped
	default:
		s.State = Restarting
	}
	return s
}
