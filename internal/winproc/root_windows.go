package winproc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// A Root is a process that the host has started. It remembers its exit after Close.
type Root struct {
	*Process

	reading sync.Once
	known   bool // it had exited when it was read
	status  syscall.WaitStatus
	times   syscall.Rusage
}

// StartRoot starts spec.
func StartRoot(spec *driver.Spec, at Placement) (*Root, error) {
	p, err := create(spec, at)
	if err != nil {
		return nil, err
	}
	return &Root{Process: p}, nil
}

// Wait implements [driver.Backend].
func (r *Root) Wait(ctx context.Context) (driver.Exit, error) {
	if err := r.Process.Wait(ctx); err != nil {
		return driver.Exit{}, err
	}
	if r.reading.Do(r.readExit); !r.known {
		return driver.Exit{Code: -1, Unknown: true}, nil
	}
	return driver.Exit{Code: int(r.status.ExitCode)}, nil
}

func (r *Root) readExit() {
	_ = r.use(func(h windows.Handle) error {
		r.known = signalled(h) && windows.GetExitCodeProcess(h, &r.status.ExitCode) == nil
		t := &r.times
		return syscall.GetProcessTimes(syscall.Handle(h), &t.CreationTime, &t.ExitTime, &t.KernelTime, &t.UserTime)
	})
}

// Status returns, after Close, what os/exec would know of the root. It reports
// false if the root had not exited, or is nil.
func (r *Root) Status() (status syscall.WaitStatus, times syscall.Rusage, ok bool) {
	if r == nil {
		return status, times, false
	}
	return r.status, r.times, r.known
}

// Signal implements SignalRoot of [driver.Signaler]. Only os.Kill can be sent.
func (r *Root) Signal(sig os.Signal) error {
	switch {
	case !r.Alive():
		return os.ErrProcessDone
	case sig != os.Kill:
		return Unsupported(sig)
	}
	return r.Kill()
}

// Close gives up the root's handle, if there is a root.
func (r *Root) Close() {
	if r != nil {
		r.reading.Do(r.readExit)
		r.Process.Close()
	}
}

// Unsupported returns the error for a signal that cannot be delivered.
func Unsupported(sig os.Signal) error {
	return fmt.Errorf("send %q on Windows: %w", sig, errors.ErrUnsupported)
}
