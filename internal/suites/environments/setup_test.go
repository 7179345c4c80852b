//go:build environments && linux

package environments

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

const (
	nobody   = 65534
	cgroupfs = "/sys/fs/cgroup"
)

func mount(source, target, kind string, flags uintptr) error {
	return os.NewSyscallError("mount "+target, syscall.Mount(source, target, kind, flags, ""))
}

func becomeNobody() error {
	return errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody),
		// Changing user clears this, and only an exec would set it again.
		unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0))
}

// makeCgroupfsReadOnly is Docker's default. MS_BIND confines the change to this
// namespace's mount.
func makeCgroupfsReadOnly() error {
	dir := witness.Cgroup(os.Getpid())
	for dir != "" && isCgroup(filepath.Dir(dir)) {
		dir = filepath.Dir(dir)
	}
	return mount("", dir, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY)
}

func isCgroup(dir string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir, &fs) == nil && fs.Type == unix.CGROUP2_SUPER_MAGIC
}

func unmountCgroupfs() error {
	return os.NewSyscallError("umount", syscall.Unmount(cgroupfs, syscall.MNT_DETACH))
}

// delegateCgroup hands over what systemd's Delegate=yes does.
func delegateCgroup() (err error) {
	dir := witness.Cgroup(os.Getpid())
	if dir == "" {
		return errors.New("no cgroup to delegate")
	}
	for _, name := range []string{".", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"} {
		err = errors.Join(err, os.Chown(filepath.Join(dir, name), nobody, nobody))
	}
	return err
}

// enterCgroupNamespace makes the environment's cgroup look like the root of a
// unified hierarchy, as in a privileged container.
func enterCgroupNamespace() error {
	if err := errors.Join(syscall.Unshare(unix.CLONE_NEWCGROUP), unmountCgroupfs()); err != nil {
		return err
	}
	return mount("cgroup2", cgroupfs, "cgroup2", 0)
}

// enterBareImage leaves the program, and what a container runtime mounts.
func enterBareImage() error {
	err := errors.Join(os.Mkdir("proc", 0o755), os.Mkdir("dev", 0o755),
		mount("proc", "proc", "proc", 0), mount("/dev", "dev", "", syscall.MS_BIND|syscall.MS_REC))
	if err != nil {
		return err
	}
	return errors.Join(syscall.Chroot("."), os.Chdir("/"), os.Setenv("TMPDIR", "/tmp"))
}

func refuseNewCalls(errno syscall.Errno) func() error {
	return func() error { return testenv.RefuseNewCalls(errno) }
}
