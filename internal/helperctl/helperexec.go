//go:build unix

// Package helperexec starts helper processes from the host.
package helperexec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// Patience bounds each exchange with a helper.
const Patience = 10 * time.Second

// A Process is a running helper.
type Process struct {
	ID     proctable.ID
	Socket *os.File
}

// Check returns why this program cannot be its own helper, or nil.
func Check() error {
	if err := checkBuild(); err != nil {
		return err
	}
	_, err := executable()
	return err
}

var errPrivileged = errors.New("the host runs with set-uid, set-gid or file privileges, and such a program never acts as a helper")

var checkBuild = sync.OnceValue(func() error {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie" {
				return fmt.Errorf("the host was built with -buildmode=%s, so its executable cannot be a helper", s.Value)
			}
		}
	}
	if helper.Privileged() {
		return errPrivileged
	}
	if !helper.InitAtStartup || !inExecutable() {
		return errors.New("the library is not part of the host's executable, so that cannot be a helper")
	}
	return nil
})

// Start starts a helper and waits until it says that it is running.
func Start(ctx context.Context, role string, attr syscall.ProcAttr) (*Process, error) {
	exe, err := executable()
	if err != nil {
		return nil, err
	}
	pid, socket, err := helper.Spawn(exe, role, attr)
	if errors.Is(err, syscall.EAGAIN) {
		err = fmt.Errorf("no more processes may be started: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", role, err)
	}
	_ = syscall.SetNonblock(int(socket), true) // cannot fail on a socket of our own
	p := &Process{ID: proctable.ID{Pid: pid}, Socket: os.NewFile(uintptr(socket), role)}
	entry, err := proctable.System.Lookup(pid)
	if err == nil {
		p.ID = entry.ID
		err = p.Exchange(ctx, func() error { return helper.Receive(p.Socket, &helper.Hello{}) })
	}
	if err != nil {
		p.End()
		return nil, fmt.Errorf("starting %s: %w", role, err)
	}
	return p, nil
}

// ErrFailed marks a helper that was started and then died or fell silent, as it
// does when it can get no thread. Like a shortage, that is no reason to go on
// with fewer guarantees.
var ErrFailed = errors.New("the helper process failed")

// Exchange runs talk, whose use of Socket fails after Patience or when ctx ends.
func (p *Process) Exchange(ctx context.Context, talk func() error) error {
	_ = p.Socket.SetDeadline(time.Now().Add(Patience))
	stop := context.AfterFunc(ctx, func() { _ = p.Socket.SetDeadline(time.Now()) })
	err := talk()
	switch {
	case !stop():
		return ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%w: no answer within %v", ErrFailed, Patience)
	case err != nil:
		return fmt.Errorf("%w: it was killed, or ran out of processes, memory or descriptors", ErrFailed)
	}
	return p.Socket.SetDeadline(time.Time{})
}

// End kills and reaps the helper. The socket closes last, since the helper would
// take that for the host's death.
func (p *Process) End() {
	defer p.Socket.Close()
	err := errors.ErrUnsupported
	if p.ID.Start != 0 {
		err = proctable.System.Signal(p.ID, syscall.SIGKILL)
	}
	if err != nil && !proctable.Gone(err) {
		// Its identity cannot be read, but as our child it keeps its number.
		err = syscall.Kill(p.ID.Pid, syscall.SIGKILL)
	}
	for err == nil || errors.Is(err, syscall.EINTR) {
		if _, err = syscall.Wait4(p.ID.Pid, nil, 0, nil); err == nil {
			return
		}
	}
}

// checkMode refuses an executable that would gain privileges when run now: the
// copy would decline to be a helper, and run the host's main instead.
func checkMode(exe *syscall.Stat_t) error {
	uid, gid := os.Getuid(), os.Getgid()
	if uid != os.Geteuid() || gid != os.Getegid() ||
		exe.Mode&syscall.S_ISUID != 0 && int(exe.Uid) != uid || exe.Mode&syscall.S_ISGID != 0 && int(exe.Gid) != gid {
		return errPrivileged
	}
	return nil
}
