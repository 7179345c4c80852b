//go:build unix

// Package child starts a root and learns its exit without reaping it. Until it
// is reaped, its number cannot go to another process or group.
package child

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// status is how a child ended.
type status struct {
	exit        driver.Exit
	cpu         time.Duration // with that of the children it waited for; 0 if unknown
	maxResident int64         // bytes; 0 if unknown
	seen        *reaped       // what reaping it would tell; nil where the system does not say
	group       groupFate     // of a child that something else has reaped
}

// reaped is what reaping a child tells.
type reaped struct {
	status syscall.WaitStatus
	usage  syscall.Rusage
}

// A Process is a child of the host. Call one of Watch, WatchClosely and Poll, and in the end Reap.
type Process struct {
	Pid    int
	Forked time.Time // no later than the fork

	// Left, if set before Watch or Poll, leaves the reaping to somebody else. Reap
	// then only gives up the number.
	Left bool

	// OnLost, if set before Watch or Poll, is called on finding that something
	// else has reaped the process, and before Wait returns. inDoubt says that
	// a group with its number may be a stranger's.
	OnLost func(inDoubt bool)

	foreign bool   // see Foreign
	watch   func() // set by Watch
	exited  chan struct{}
	hurry   chan struct{}
	status  status // valid once exited is closed

	mu       sync.Mutex // keeps signals and reaping apart
	mayReap  bool
	released bool    // the number is no longer ours
	reaped   *reaped // nil unless Reap has collected it
}

// Attr returns a copy of the caller's attributes that gives the root a session of
// its own, unless they or foreground place it elsewhere. A session is also a
// group, so it satisfies a plain Setpgid.
func Attr(caller *syscall.SysProcAttr, foreground bool) *syscall.SysProcAttr {
	var attr syscall.SysProcAttr
	if caller != nil {
		attr = *caller
	}
	if !foreground && !attr.Setsid && !attr.Foreground && !JoinsGroup(&attr) {
		attr.Setsid, attr.Setpgid, attr.Noctty = true, false, false
	}
	return &attr
}

// StaysInGroup reports whether attr leaves the root in the host's group.
func StaysInGroup(attr *syscall.SysProcAttr) bool {
	return attr == nil || !attr.Setsid && !attr.Setpgid && !attr.Foreground
}

// JoinsGroup reports whether attr puts the root into an existing group.
func JoinsGroup(attr *syscall.SysProcAttr) bool {
	return attr != nil && (attr.Setpgid || attr.Foreground) && attr.Pgid != 0
}

// Descriptors returns the numbers of files, which the caller must keep alive.
func Descriptors(files []*os.File) []uintptr {
	fds := make([]uintptr, len(files))
	for i, f := range files {
		fds[i] = f.Fd() // -1 for nil, which closes the descriptor
	}
	return fds
}

// ExecError is the error for a program that could not be started.
func ExecError(path string, cause error) error {
	return &fs.PathError{Op: "fork/exec", Path: path, Err: cause}
}

// Start starts spec with attr in place of its own attributes.
func Start(spec *driver.Spec, attr *syscall.SysProcAttr) (*Process, error) {
	starting.RLock()
	defer starting.RUnlock()
	forked := time.Now()
	pid, err := syscall.ForkExec(spec.Path, spec.Args, &syscall.ProcAttr{Dir: spec.Dir, Env: spec.Env, Files: Descriptors(spec.Files), Sys: attr})
	runtime.KeepAlive(spec)
	if err != nil {
		return nil, ExecError(spec.Path, err)
	}
	return newProcess(pid, forked), nil
}

// Foreign returns a child that other code has just started, and may reap at any time. So its exit
// counts as its loss.
func Foreign(pid int) *Process {
	p := newProcess(pid, time.Now())
	p.foreign = true
	return p
}

func newProcess(pid int, forked time.Time) *Process {
	roots.Store(pid, nil)
	return &Process{Pid: pid, Forked: forked, exited: make(chan struct{}), hurry: make(chan struct{}, 1)}
}

// Reap reaps the process now if it has exited, and otherwise when it does.
func (p *Process) Reap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mayReap = true; wait.Closed(p.exited) {
		p.reapLocked()
	}
}

func (p *Process) reapLocked() {
	if !p.released {
		roots.Delete(p.Pid)
	}
	p.released = p.released || p.Left
	options := syscall.WNOHANG
	if runtime.GOOS == "openbsd" {
		options = 0 // it reports an exit a moment before the child can be reaped
	}
	for !p.released {
		var r reaped
		pid, err := syscall.Wait4(p.Pid, &r.status, options, &r.usage)
		p.released = !errors.Is(err, syscall.EINTR)
		if pid == p.Pid {
			p.reaped = &r
			p.status.cpu = time.Duration(r.usage.Utime.Nano() + r.usage.Stime.Nano()) // macOS and OpenBSD tell only now
		}
	}
}

// Wait waits for the exit.
func (p *Process) Wait(ctx context.Context) (driver.Exit, error) {
	if p.watch != nil {
		p.watch()
	}
	if err := wait.For(ctx, p.exited); err != nil {
		return driver.Exit{}, err
	}
	return p.status.exit, nil
}

// Usage returns the CPU time and peak memory of an exited process and of the
// children it waited for. A zero is unknown.
func (p *Process) Usage() (cpu time.Duration, resident int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status.cpu, p.status.maxResident
}

// Status returns what reaping the process told, or would. A nil Process has none.
func (p *Process) Status() (status syscall.WaitStatus, usage syscall.Rusage, ok bool) {
	if p == nil {
		return status, usage, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	r := cmp.Or(p.reaped, p.status.seen)
	if r == nil {
		return status, usage, false
	}
	return r.status, r.usage, true
}

// Signal sends sig to the process, or returns os.ErrProcessDone.
func (p *Process) Signal(sig os.Signal) error {
	number, err := backend.Signal(sig)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.released || p.Exited() {
		return os.ErrProcessDone
	}
	// Asking the kernel also covers a host that reaps every child itself.
	if _, exited := pollExit(p.Pid); exited {
		return os.ErrProcessDone
	}
	if err = syscall.Kill(p.Pid, number); proctable.Gone(err) {
		return os.ErrProcessDone
	}
	return os.NewSyscallError("kill", err)
}

// KillGroup kills the process and any group that it founded. Unlike a scan of
// the process table, it needs no descriptor.
func (p *Process) KillGroup() {
	_ = p.Signal(syscall.SIGKILL)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.released {
		return
	}
	if s, exited := pollExit(p.Pid); !s.exit.Unknown && (exited || !p.Exited()) { // or else a later child has the number
		_ = proctable.System.SignalGroup(p.Pid, syscall.SIGKILL)
	}
}

// ExitOf converts the status of a process that has ended.
func ExitOf(ws syscall.WaitStatus) driver.Exit {
	if ws.Signaled() {
		return driver.Exit{Code: -1, Signal: ws.Signal()}
	}
	return driver.Exit{Code: ws.ExitStatus()}
}
