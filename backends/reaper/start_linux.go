package reaper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/contract"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/helperctl"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func (Driver) open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	var none driver.Guarantees
	stop, err := contract.StopSignal(cfg)
	if err == nil {
		err = contract.RefuseLimits(cfg)
	}
	if err != nil {
		return nil, none, err
	}
	if cfg.NoHelper {
		return nil, none, contract.Unavailable(errors.New("it needs a helper process, and NoHelper is set"))
	}
	if err := cmp.Or(proctable.Check(), helperexec.Check()); err != nil {
		return nil, none, contract.Unavailable(err)
	}
	b := &backend{foreground: cfg.Foreground, ladder: helper.Ladder{Signal: stop, Grace: int64(cfg.Grace)}}
	return b, driver.Guarantees{Graceful: true, Tracked: true, Contained: true, DiesWithHost: true}, nil
}

func (b *backend) Start(ctx context.Context, spec *driver.Spec) (int, error) {
	if b.used.Swap(true) {
		return 0, contract.ErrUsed
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	launch := &helper.Launch{
		Path: spec.Path, Dir: spec.Dir, Args: spec.Args, Env: spec.Env,
		Attr: *child.Attr(spec.SysProcAttr, b.foreground), Ignored: ignoredSignals(), Ladder: b.ladder,
	}
	if field := unsupportedField(launch); field != "" {
		return 0, contract.Unavailable(fmt.Errorf("a helper process cannot honour SysProcAttr.%s", field))
	}
	files := child.Descriptors(spec.Files)
	for i, fd := range files {
		if fd != helper.Closed {
			fd = uintptr(i)
		}
		launch.Files = append(launch.Files, fd)
	}

	// A root that stays in the host's session must be forked there.
	process, err := helperexec.Start(ctx, helper.Reaper, syscall.ProcAttr{
		Files: helper.WithSocket(files), Sys: &syscall.SysProcAttr{Setsid: launch.Attr.Setsid},
	})
	runtime.KeepAlive(spec)
	switch {
	case err == nil:
		return b.launch(ctx, process, launch)
	case ctx.Err() != nil, errors.Is(err, helperexec.ErrFailed):
		return 0, err
	}
	return 0, contract.Unavailable(err)
}

// launch has the helper start the root.
func (b *backend) launch(ctx context.Context, process *helperexec.Process, launch *helper.Launch) (int, error) {
	var launched helper.Launched
	err := process.Exchange(ctx, func() error {
		if err := helper.Send(process.Socket, launch); err != nil {
			return err
		}
		return helper.Receive(process.Socket, &launched)
	})
	switch {
	case err != nil:
		abort(process)
		if errors.Is(err, helperexec.ErrFailed) {
			err = fmt.Errorf("%w; if it had just started the root, that is still running", err)
		}
		return 0, err
	case launched.Declined:
		process.End()
		return 0, contract.Unavailable(fmt.Errorf("the helper process cannot work here: %w", launched.Errno))
	case launched.Errno != 0:
		process.End()
		return 0, child.ExecError(launch.Path, launched.Errno)
	}
	b.follow(process, launched.Root)
	return launched.Root.Pid, nil
}

// abort ends a helper that may or may not have started the root by now.
func abort(process *helperexec.Process) {
	defer process.End()
	ctx, cancel := context.WithTimeout(context.Background(), contract.ClosePatience)
	defer cancel()
	_ = proctable.System.Signal(process.ID, syscall.SIGSTOP)
	tree := track.Tree{Table: proctable.System, Reaper: process.ID}
	for ctx.Err() == nil {
		// A helper in the middle of a fork stops only after it.
		entry, err := proctable.System.Lookup(process.ID.Pid)
		_ = tree.Kill(contract.Pause(ctx))
		if err != nil || entry.ID != process.ID || entry.Stopped || entry.Dead {
			return
		}
	}
}

func unsupportedField(launch *helper.Launch) string {
	switch a := &launch.Attr; {
	case a.Pdeathsig != 0:
		return "Pdeathsig"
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
		switch sig {
		case syscall.SIGHUP, syscall.SIGINT, syscall.SIGCONT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU:
		default:
			if signal.Ignored(sig) {
				ignored = append(ignored, sig)
			}
		}
	}
	return ignored
}
