package cgroupv2

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/cgroup"
	"github.com/goproctree/go-proctree/internal/contract"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/guard"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func (d Driver) open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	var none driver.Guarantees
	stop, err := contract.StopSignal(cfg)
	if err != nil {
		return nil, none, err
	}
	parent, err := d.parent()
	if err == nil {
		err = checkUsable(parent, cfg.Limits)
	}
	if err != nil {
		return nil, none, contract.Unavailable(err)
	}
	ward, err := guard.Enlist(cfg, stop)
	if err != nil {
		return nil, none, err
	}
	b := &backend{
		// Never reused: some kernels kill what is cloned into a once-killed cgroup.
		dir:        cgroupfs.Dir(parent.Path("proctree-" + environ.NewToken())),
		foreground: cfg.Foreground, limits: cfg.Limits, stop: stop, ward: ward,
	}
	return b, driver.Guarantees{Graceful: true, Tracked: true, Contained: true, DiesWithHost: ward != nil}, nil
}

func (d Driver) parent() (cgroupfs.Dir, error) {
	if d.Parent == "" {
		return cgroup.Own()
	}
	path, err := filepath.Abs(d.Parent)
	if err == nil && !cgroup.IsCgroup(cgroupfs.Dir(path)) {
		err = fmt.Errorf("the parent %q is not a cgroup v2 directory", d.Parent)
	}
	return cgroupfs.Dir(path), err
}

// checkUsable finds the usual obstacles cheaply, before any helper is started.
func checkUsable(parent cgroupfs.Dir, limits driver.Limits) error {
	if err := unix.Faccessat(unix.AT_FDCWD, string(parent), unix.W_OK, unix.AT_EACCESS); err != nil {
		return fmt.Errorf("cannot create a cgroup in %s: %w", parent, err)
	}
	// Without arguments, a clone3 that is allowed finds them invalid.
	if _, _, errno := unix.RawSyscall(unix.SYS_CLONE3, 0, 0, 0); errno != unix.EINVAL {
		return fmt.Errorf("clone3 is refused, by an old kernel or a seccomp filter: %w", errno)
	}
	if err := proctable.Check(); err != nil {
		return err
	}
	return enableLimits(parent, limits)
}

func (b *backend) Start(ctx context.Context, spec *driver.Spec) (int, error) {
	if b.used.Swap(true) {
		return 0, contract.ErrUsed
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	attr := child.Attr(spec.SysProcAttr, b.foreground)
	if attr.UseCgroupFD {
		return 0, contract.Unavailable(errors.New("SysProcAttr.UseCgroupFD names another cgroup"))
	}
	if err := b.ward.Set(helper.Watch{Cgroup: string(b.dir)}); err != nil {
		return 0, err
	}
	fd, err := b.create()
	if err != nil {
		return 0, contract.Unavailable(err)
	}
	defer fd.Close()

	attr.UseCgroupFD, attr.CgroupFD = true, int(fd)
	root, err := child.Start(spec, attr)
	if err != nil {
		return 0, blame(fd, err)
	}
	stillborn := proctable.DiedBeforeExec(root.Pid) && b.LimitHit() == ""
	root.Watch()
	root.Reap()
	if stillborn {
		_, _ = root.Wait(ctx)
		return 0, contract.Unavailable(errStillborn)
	}
	b.root = root
	return root.Pid, nil
}

var errStillborn = errors.New("the kernel kills children cloned out of the host's cgroup, as some do once cgroup.kill has been written there")

// create makes the cgroup, ready for the root, and opens it.
func (b *backend) create() (rawfile.FD, error) {
	err := os.Mkdir(string(b.dir), 0o755)
	if errors.Is(err, syscall.EAGAIN) {
		return 0, fmt.Errorf("cgroup.max.descendants or cgroup.max.depth forbids %s", b.dir)
	}
	if err != nil {
		return 0, err
	}
	b.made = true
	if err := setLimits(b.dir, b.limits); err != nil {
		return 0, err
	}
	fd, err := rawfile.Open(string(b.dir), unix.O_PATH|unix.O_DIRECTORY)
	return fd, os.NewSyscallError("open "+string(b.dir), err)
}

// blame finds out whether the cgroup or the command caused a failure to start,
// which look alike. A clone whose exec can only fail with ENOENT tells.
func blame(cgroupFD rawfile.FD, failure error) error {
	attr := &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroupFD)}
	pid, err := syscall.ForkExec("", []string{""}, &syscall.ProcAttr{Sys: attr})
	switch {
	case err == nil:
		_, _ = syscall.Wait4(pid, nil, 0, nil) // killed at birth
		return failure
	case errors.Is(err, syscall.ENOENT), contract.Shortage(err):
		return failure
	}
	return contract.Unavailable(fmt.Errorf("cannot clone into a new cgroup: %w", err))
}
