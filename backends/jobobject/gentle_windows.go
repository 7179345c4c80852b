package jobobject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/wait"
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
func whyNotGentle(cfg driver.Config, con console) error {
	switch {
	case cfg.Foreground:
		return errors.New("CTRL_BREAK for a Foreground tree would reach the host too")
	case cfg.StopSignal == os.Kill:
		return errors.New("the stop signal is a kill")
	case con.users() == nil:
		return errors.New("CTRL_BREAK needs a console, and the host has none")
	}
	return nil
}

// forgoGentle refuses the tree if it must be Graceful. If the caller had hoped for
// that, it logs why not.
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

// followTime is how long the members that cannot answer get to follow the others, as a launcher does.
const followTime = 100 * time.Millisecond

var errDeaf = fmt.Errorf("no member that remains would exit on CTRL_BREAK: %w", errors.ErrUnsupported)

// Terminate implements [driver.Backend]. It asks once, waits for those who can answer and for what
// they start to clean up, and gives [errors.ErrUnsupported] if others remain.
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
	for hearers, _ := b.hearers(ctx); ; { // the kill reports a member that cannot be opened
		for _, p := range hearers {
			_ = p.Wait(ctx) // the next wait meets the same end
		}
		closeAll(hearers)
		follow, cancel := context.WithTimeout(ctx, followTime)
		err := b.WaitEmpty(follow)
		if cancel(); err == nil || ctx.Err() != nil {
			return err
		}
		if hearers, _ = b.hearers(ctx); len(hearers) == 0 {
			return errDeaf
		}
	}
}

// interrupt sends CTRL_BREAK to the group that the root leads. The group's id
// is the root's, which our handle reserves until Close.
func (b *tree) interrupt() error {
	if !b.Started() || !b.gentle.Load() {
		return winproc.Unsupported(os.Interrupt)
	}
	ctx, cancel := context.WithTimeout(context.Background(), backend.CloseLimit)
	defer cancel()
	hearers, err := b.hearers(ctx)
	defer closeAll(hearers)
	switch {
	case len(hearers) == 0: // a console does not reliably refuse a group that has nobody on it
		if b.WaitEmpty(wait.Ended) == nil {
			return nil
		}
		return cmp.Or(err, errDeaf)
	case b.sieve.Sparing() && slices.ContainsFunc(b.console.users(), func(pid uint32) bool { return b.sieve.Spares(int(pid)) }):
		return fmt.Errorf("CTRL_BREAK would reach a spared program: %w", errors.ErrUnsupported)
	}
	// Close gives up the job before the root, so an open job vouches for the id.
	return unlessClosed(b.job.use(func(windows.Handle) error { return b.console.sendBreak(uint32(b.root.Pid)) }))
}

// hearers opens the members that CTRL_BREAK reaches and should end. The caller closes them.
func (b *tree) hearers(ctx context.Context) ([]*winproc.Process, error) {
	members, err := b.OpenMembers(ctx)
	members = drop(members, func(p *winproc.Process) bool { return p.LeftGroup(b.root.Pid) || !b.driver.CtrlBreak && goesOn(p) })
	users := b.console.users() // last, so that it is fresh
	return drop(members, func(p *winproc.Process) bool { return !slices.Contains(users, uint32(p.Pid)) }), err
}

// goesOn reports whether p is known not to exit on CTRL_BREAK. cmd.exe asks a question in a batch
// file, a JVM prints its threads and ping its figures, and PowerShell enters its debugger. Git Bash's
// programs leave the event to their terminal's foreground job.
func goesOn(p *winproc.Process) bool {
	return slices.Contains([]string{"cmd", "java", "ping", "powershell", "pwsh"}, known.PlainName(p.Entry().Name)) ||
		p.LiesBeside("msys-2.0.dll")
}
