//go:build unix

package helperctl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

// A Process is a running helper.
type Process struct {
	ID proctable.ID

	socket  *os.File
	reaping sync.Once
}

func newProcess(socket rawfile.FD) *Process {
	socket = aboveStandard(socket)
	_ = syscall.SetNonblock(int(socket), true) // cannot fail on a socket of our own
	return &Process{socket: os.NewFile(uintptr(socket), "helper")}
}

// aboveStandard moves fd out of the place of a standard stream that the host has
// closed. There, the host could write to it by mistake, and a write to a helper that
// has gone would end the host with SIGPIPE.
func aboveStandard(fd rawfile.FD) rawfile.FD {
	const first = 3
	if fd >= first {
		return fd
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	moved, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD, first)
	if err != nil {
		return fd
	}
	syscall.CloseOnExec(moved)
	fd.Close()
	return rawfile.FD(moved)
}

// Socket returns the host's end.
func (p *Process) Socket() *os.File { return p.socket }

// Check returns why this program cannot be its own helper, or nil.
func Check() error {
	if err := checkBuild(); err != nil {
		return err
	}
	_, err := executable()
	return err
}

var errPrivileged = errors.New("the host runs with set-uid, set-gid or other privileges that a helper may not have")

var checkBuild = sync.OnceValue(func() error {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie" {
				return fmt.Errorf("the host was built with -buildmode=%s, so its executable cannot be a helper", s.Value)
			}
		}
	}
	if !helper.MayPlay(helper.Guard) {
		return errPrivileged
	}
	if !helper.InitAtStartup || !inExecutable() {
		return errors.New("the library is not part of the host's executable, so that cannot be a helper")
	}
	return checkSandbox(proctable.Entitlements())
})

// Start starts a helper and waits until it says that it is running. It has its threads by then,
// before the tree can use up the limit on processes.
func Start(ctx context.Context, role string, attr syscall.ProcAttr) (*Process, error) {
	exe, err := executable()
	if err != nil {
		return nil, err
	}
	if !helper.MayPlay(role) {
		return nil, errPrivileged
	}
	pid, socket, err := helper.Spawn(exe, role, attr)
	if errors.Is(err, syscall.EAGAIN) {
		err = fmt.Errorf("no more processes may be started: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", role, err)
	}
	p := newProcess(socket)
	p.ID.Pid = pid
	var hello helper.Hello
	entry, err := proctable.System.Lookup(pid)
	if err == nil {
		p.ID = entry.ID
		err = p.Exchange(ctx, func() error { return helper.Receive(p.Socket(), &hello) })
	}
	if hello.Declined {
		err = errPrivileged
	} else if errors.Is(err, ErrFailed) && proctable.Emulated() != "" { // it may need flags that only the host was given
		err = errors.New("the emulator could not run the host's executable again")
	}
	if err != nil {
		p.Dismiss()
		return nil, fmt.Errorf("starting %s: %w", role, err)
	}
	return p, nil
}

// ErrFailed marks a helper that was started and then died or fell silent, as it
// does when it can get no thread. Like a shortage, that is no reason to go on
// with fewer guarantees.
var ErrFailed = errors.New("the helper process failed")

// Exchange runs talk, whose use of Socket fails after Timeout or when ctx ends.
func (p *Process) Exchange(ctx context.Context, talk func() error) error {
	switch err := p.patiently(ctx, p.socket.SetDeadline, talk); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%w: no answer within %v", ErrFailed, Timeout)
	}
	return fmt.Errorf("%w: it was killed, or ran out of processes, memory or descriptors", ErrFailed)
}

// patiently runs talk, and wakes the helper meanwhile: a root can stop its parent
// before that has said a word. It breaks talk off with a deadline when ctx ends, or
// after Timeout. That is counted in wakings, so a host that was paused loses none of it.
func (p *Process) patiently(ctx context.Context, setDeadline func(time.Time) error, talk func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	waking := wait.Go(func() {
		for left := Timeout; left > 0 && wait.Sleep(ctx, wakeInterval) == nil; left -= wakeInterval {
			p.Wake()
		}
		_ = setDeadline(time.Unix(1, 0))
	})
	err := talk()
	cancel()
	<-waking
	_ = setDeadline(time.Time{})
	return err
}

// Tell sends a message that needs no answer. If the helper has died, the next exchange finds out.
func (p *Process) Tell(m helper.Message) {
	p.Wake()
	_ = p.socket.SetWriteDeadline(time.Now().Add(tellLimit))
	_ = helper.Send(p.socket, m)
}

// writeNow writes as much as the socket takes without waiting.
func (p *Process) writeNow(data []byte) (n int) {
	if conn, err := p.Socket().SyscallConn(); err == nil {
		_ = conn.Write(func(fd uintptr) bool {
			n, _ = syscall.Write(int(fd), data)
			return true
		})
	}
	return max(n, 0)
}

// Wake undoes a SIGSTOP, the one signal short of SIGKILL that a helper cannot ignore.
func (p *Process) Wake() { _ = p.signal(syscall.SIGCONT) }

func (p *Process) signal(sig syscall.Signal) error {
	if p.ID.Start != 0 {
		if err := proctable.System.Signal(p.ID, sig); err == nil || proctable.Gone(err) {
			return err
		}
	}
	// Its identity cannot be read, but as our child it keeps its number.
	return syscall.Kill(p.ID.Pid, sig)
}

// Dismiss kills and reaps the helper. The socket closes last, since the helper would
// take that for the host's death.
func (p *Process) Dismiss() {
	defer p.socket.Close()
	p.reaping.Do(func() {
		switch err := p.signal(syscall.SIGKILL); {
		case errors.Is(err, syscall.EPERM): // the host has dropped its privileges
			go p.reap() // it exits once its socket closes
		case err == nil:
			p.reap()
		}
	})
}

func (p *Process) reap() {
	for err := error(syscall.EINTR); errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(p.ID.Pid, nil, 0, nil)
	}
}

// checkMode refuses an executable that would gain privileges when run now: the
// copy would decline to be a helper.
func checkMode(exe *syscall.Stat_t) error {
	uid, gid := os.Getuid(), os.Getgid()
	if uid != os.Geteuid() || gid != os.Getegid() ||
		exe.Mode&syscall.S_ISUID != 0 && int(exe.Uid) != uid || exe.Mode&syscall.S_ISGID != 0 && int(exe.Gid) != gid {
		return errPrivileged
	}
	return nil
}
