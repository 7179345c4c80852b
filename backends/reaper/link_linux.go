package reaper

import (
	"context"
	"errors"
	"os"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A helperState is what the host knows of its helper. It only ever advances.
type helperState int

const (
	rootRunning helperState = iota
	rootReaped              // other members may be alive
	allReaped               // the tree is empty, and the helper exits
	helperLost              // it ended without saying so
)

// A link is the host's end of a helper that has started the root. It is the
// backend's [backend.Root].
type link struct {
	*helperctl.Process
	root proctable.ID

	rootGone chan struct{}   // closed on leaving rootRunning
	gone     context.Context // ends on reaching allReaped or helperLost
	markGone context.CancelFunc

	sending sync.Mutex
	watch   helper.Watch // the latest

	mu     sync.Mutex
	state  helperState
	report *helper.Reaped // the latest, or nil
}

func newLink(process *helperctl.Process, watch helper.Watch) *link {
	l := &link{Process: process, root: watch.Root, watch: watch, rootGone: make(chan struct{})}
	l.gone, l.markGone = context.WithCancel(context.Background())
	return l
}

// receive waits for the helper's next report, and returns the state it brings.
func (l *link) receive() helperState {
	report := new(helper.Reaped)
	err := helper.Receive(l.Socket(), report)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.state = helperLost
	} else {
		l.state, l.report = l.state+1, report
	}
	return l.state
}

func (l *link) snapshot() (helperState, *helper.Reaped) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state, l.report
}

func (l *link) Wait(ctx context.Context) (driver.Exit, error) {
	if err := wait.For(ctx, l.rootGone); err != nil {
		return driver.Exit{}, err
	}
	_, report := l.snapshot()
	if report == nil {
		return driver.Exit{}, errors.New("the root's exit is unknown, as its helper process was killed")
	}
	return child.ExitOf(report.Status), nil
}

func (l *link) Signal(sig os.Signal) error {
	number, err := backend.Signal(sig)
	if err != nil {
		return err
	}
	root, err := proctable.System.Lookup(l.root.Pid)
	switch {
	case err != nil:
	case root.ID == l.root, root.MayBe(l.root) && !wait.Closed(l.rootGone):
		err = proctable.System.Signal(root.ID, number)
	default:
		err = syscall.ESRCH
	}
	if proctable.Gone(err) {
		return os.ErrProcessDone
	}
	return os.NewSyscallError("kill", err)
}

// Update implements helperctl.Keeper.
func (l *link) Update(change func(*helper.Watch)) {
	l.sending.Lock()
	defer l.sending.Unlock()
	change(&l.watch)
	l.tell(&l.watch)
}

// asked reports whether the tree has been asked to exit.
func (l *link) asked() bool {
	l.sending.Lock()
	defer l.sending.Unlock()
	return l.watch.Begun
}

// End implements helperctl.Keeper.
func (l *link) End(ctx context.Context, order helper.End) error {
	l.sending.Lock()
	l.tell(&order)
	l.sending.Unlock()
	if err := wait.For(ctx, l.gone.Done()); err != nil {
		return err
	}
	if state, _ := l.snapshot(); state != allReaped {
		return errHelperDied
	}
	return nil
}

func (l *link) tell(m helper.Message) {
	if l.gone.Err() == nil {
		l.Tell(m)
	}
}

// wakeForRoot makes sure that a helper which has been stopped still reports the
// root's exit. Short runs are over before it costs anything.
func (l *link) wakeForRoot() {
	if wait.Sleep(l.gone, reportLimit) != nil {
		return
	}
	child.AwaitPidfd(l.gone, l.root.Pid, func(int) bool {
		entry, err := proctable.System.Lookup(l.root.Pid)
		return err != nil || entry.Dead || !entry.MayBe(l.root)
	})
	l.wake()
}

func (l *link) wake() {
	if l.gone.Err() == nil {
		l.Wake()
	}
}
