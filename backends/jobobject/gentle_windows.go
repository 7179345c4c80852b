package jobobject

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/winproc"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A console is the host's console, or a test's.
type console interface {
	// users returns the ids of the attached processes, or nil without a console.
	users() []uint32
	// sendBreak sends CTRL_BREAK_EVENT to a process group. Group 0 is everyone.
	sendBreak(group uint32) error
}

type hostConsole struct{}

func (hostConsole) users() []uint32 { return winproc.ConsoleUsers() }

func (hostConsole) sendBreak(group uint32) error {
	return os.NewSyscallError("GenerateConsoleCtrlEvent", windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, group))
}

// whyNotGentle returns what keeps Terminate from sending CTRL_BREAK, or nil.
func (d Driver) whyNotGentle(cfg driver.Config, con console) error {
	switch {
	case !d.CtrlBreak:
		return errors.New("a gentle stop needs the driver's CtrlBreak option")
	case cfg.Foreground:
		return errors.New("CTRL_BREAK for a Foreground tree would reach the host too")
	case cfg.StopSignal == os.Kill:
		return errors.New("the stop signal is a kill")
	case con.users() == nil:
		return errors.New("CTRL_BREAK needs a console, and the host has none")
	}
	return nil
}

// forgoGentle refuses the tree if it must be Graceful, and otherwise logs why
// it will not be.
func (b *tree) forgoGentle(reason error) error {
	if b.cfg.Require.Graceful {
		return backend.Unavailable(reason)
	}
	if b.driver.CtrlBreak && b.cfg.Logger != nil {
		b.cfg.Logger.Info("the tree has no gentle stop", "reason", reason)
	}
	b.gentle.Store(false)
	return nil
}

// Terminate implements [driver.Backend].
func (b *tree) Terminate(ctx context.Context) error {
	if !b.Started() {
		return nil
	}
	if err := b.interrupt(); err != nil {
		return err
	}
	if err := b.Resume(); err != nil {
		return err
	}
	return b.WaitEmpty(ctx)
}

// interrupt sends CTRL_BREAK to the group that the root leads. The group's id
// is the root's, which our handle reserves until Close.
func (b *tree) interrupt() error {
	if !b.Started() || !b.gentle.Load() {
		return winproc.Unsupported(os.Interrupt)
	}
	members, err := b.Members()
	if err != nil || len(members) == 0 {
		return err
	}
	// A console does not reliably refuse a group that has nobody on it.
	users := b.console.users()
	if !slices.ContainsFunc(members, func(pid int) bool { return slices.Contains(users, uint32(pid)) }) {
		return fmt.Errorf("no member is on the host's console: %w", errors.ErrUnsupported)
	}
	// Close gives up the job before the root, so an open job vouches for the id.
	return unlessClosed(b.job.use(func(windows.Handle) error { return b.console.sendBreak(uint32(b.root.Pid)) }))
}
