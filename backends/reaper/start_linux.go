package reaper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func (Driver) open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	var none driver.Guarantees
	sig, err := backend.StopSignal(cfg)
	if err == nil {
		err = backend.RefuseLimits(cfg)
	}
	if err != nil {
		return nil, none, err
	}
	if cfg.NoHelper {
		return nil, none, backend.Unavailable(errors.New("it needs a helper process, and NoHelper is set"))
	}
	if err := cmp.Or(helperctl.Check(), proctable.Check()); err != nil {
		return nil, none, backend.Unavailable(err)
	}
	b := &tree{foreground: cfg.Foreground, watch: helper.Watch{Policy: helperctl.Policy(cfg, sig)}}
	return b, driver.Guarantees{Graceful: true, Tracked: true, Contained: true, DiesWithHost: true}, nil
}

var ownPidNamespace = sync.OnceValues(func() (string, error) { return os.Readlink("/proc/self/ns/pid") })

// checkPidNamespace refuses a thread that has entered another, for there the
// helper's ids would name strangers of the host's.
func checkPidNamespace() error {
	const link = "/proc/thread-self/ns/pid_for_children"
	own, _ := ownPidNamespace()
	if theirs, _ := os.Readlink(link); theirs == own {
		return nil
	}
	if _, err := os.Lstat(link); err != nil {
		return nil //nolint:nilerr // the system does not say
	}
	return errors.New("the calling thread starts its children in another pid namespace")
}

// Start starts a helper afresh, on the calling thread. A pooled one's child would miss the host's
// later changes of user, seccomp filter, limits and namespaces. A stand-in that shared the host's
// memory would be quicker, but can die with the host.
func (b *tree) Start(ctx context.Context, spec *driver.Spec) (int, error) {
	if err := b.Begin(ctx); err != nil {
		return 0, err
	}
	attr := child.Attr(spec.SysProcAttr, b.foreground)
	b.watch.Policy.DeathSignal = attr.Pdeathsig
	launch := &helper.Launch{
		Path: spec.Path, Dir: spec.Dir, Args: spec.Args, Env: spec.Env,
		Attr: *attr, Ignored: ignoredSignals(), Watch: b.watch,
	}
	if field := unsupportedField(launch); field != "" {
		return 0, backend.Unavailable(fmt.Errorf("a helper process cannot honour SysProcAttr.%s", field))
	}
	if err := checkPidNamespace(); err != nil {
		return 0, backend.Unavailable(err)
	}
	defer runtime.KeepAlive(spec)
	files := child.Descriptors(spec.Files)
	launch.Files = slices.Clone(files)
	for i, fd := range files {
		if fd != helper.Closed {
			launch.Files[i] = uintptr(i)
		}
	}

	// A root that stays in the host's session must be forked there.
	process, err := helperctl.Start(ctx, helper.Reaper, syscall.ProcAttr{
		Files: helper.WithSocket(files), Sys: &syscall.SysProcAttr{Setsid: launch.Attr.Setsid},
	})
	switch {
	case err == nil:
		return b.launch(ctx, process, launch)
	case ctx.Err() != nil, errors.Is(err, helperctl.ErrFailed):
		return 0, err
	}
	return 0, backend.Unavailable(err)
}

// launch has the helper start the root.
func (b *tree) launch(ctx context.Context, process *helperctl.Process, launch *helper.Launch) (int, error) {
	var launched helper.Launched
	err := process.Exchange(ctx, func() error {
		if err := helper.Send(process.Socket(), launch); err != nil {
			return err
		}
		return helper.Receive(process.Socket(), &launched)
	})
	switch {
	case err != nil:
		return 0, abort(process, err)
	case launched.Declined:
		process.Dismiss()
		return 0, backend.Unavailable(fmt.Errorf("the helper process cannot work here: %w", launched.Errno))
	case launched.Errno != 0:
		process.Dismiss()
		return 0, child.ExecError(launch.Path, launched.Errno)
	}
	b.follow(process, launched.Root)
	return launched.Root.Pid, nil
}

// abort ends a helper that may or may not have started the root by now, and
// returns the error for Start.
func abort(process *helperctl.Process, cause error) error {
	if errors.Is(cause, helperctl.ErrFailed) {
		cause = fmt.Errorf("%w; if it had just started the root, that is still running", cause)
	}
	defer process.Dismiss()
	ctx, cancel := context.WithTimeout(context.Background(), backend.CloseLimit)
	defer cancel()
	_ = proctable.System.Signal(process.ID, syscall.SIGSTOP)
	tree := members.Tree{Table: proctable.Below(process.ID), Reaper: process.ID}
	for ctx.Err() == nil {
		// A helper in the middle of a fork stops only after it.
		entry, err := proctable.System.Lookup(process.ID.Pid)
		_ = tree.Kill(ctx)
		if err != nil || entry.ID != process.ID || entry.Stopped || entry.Dead {
			break
		}
	}
	return cause
}

func unsupportedField(launch *helper.Launch) string {
	switch a := &launch.Attr; {
	case a.Ptrace:
		return "Ptrace"
	case a.Foreground:
		return "Foreground"
	case a.PidFD != nil:
		return "PidFD"
	case a.UseCgroupFD:
		return "UseCgroupFD"
	case a.Cloneflags != 0:
		return "Cloneflags"
	case a.Unshareflags != 0:
		return "Unshareflags"
	case a.UidMappings != nil, a.GidMappings != nil:
		return "UidMappings or GidMappings"
	case len(launch.Ignored) > 0 && (a.Chroot != "" || a.Credential != nil):
		return "Chroot or Credential while the host ignores signals"
	}
	return ""
}

// ignoredSignals returns the signals that the host ignores and that the helper's
// runtime would forget. It leaves the others as it finds them.
func ignoredSignals() []syscall.Signal {
	var ignored []syscall.Signal
	for sig := syscall.Signal(1); sig <= 64; sig++ {
		if !helper.Inherits(sig) && signal.Ignored(sig) {
			ignored = append(ignored, sig)
		}
	}
	return ignored
}
