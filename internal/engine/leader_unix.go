//go:build darwin || freebsd || linux || netbsd || openbsd

package engine

import (
	"os"
	"reflect"
	"syscall"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// wantsLeader reports whether a helper is to lead the session of the tree's own terminal. It could
// not pass on the caller's attributes, and its threads would count against a limit. On OpenBSD it
// would die of the request to exit.
func (t *Tree) wantsLeader(spec *driver.Spec) bool {
	if t.ownTerminal == nil || t.opts.NoHelper || t.opts.backendLimits().Processes != 0 || system == "openbsd" {
		return false
	}
	callers := *spec.SysProcAttr
	callers.Setsid, callers.Setctty, callers.Ctty = false, false, 0
	return reflect.ValueOf(callers).IsZero() && helperctl.Check() == nil
}

// startLed is b.Start for a tree that wants a leader, whose pid it returns.
func (t *Tree) startLed(b driver.Backend, spec *driver.Spec) (int, error) {
	leader, root, err := helperctl.StartLed(t.ctx, spec, b.Start)
	if err != nil {
		return 0, err
	}
	t.led = &ledRoot{root.Pid, func(sig os.Signal) error {
		number, err := backend.Signal(sig)
		if err != nil {
			return err
		}
		if now, _ := proctable.System.Lookup(root.Pid); !now.Is(root) || now.Dead {
			return os.ErrProcessDone
		}
		if err = proctable.System.Signal(root, number); proctable.Gone(err) {
			return os.ErrProcessDone
		}
		return os.NewSyscallError("kill", err)
	}}
	return leader, nil
}

// HangUp tells a root that its terminal has closed, where the kernel tells only its leader.
func (t *Tree) HangUp() {
	if t.started() && t.led != nil {
		_, _ = t.led.signal(syscall.SIGHUP), t.led.signal(syscall.SIGCONT) // it may have exited
	}
}
