//go:build environments && linux

package environments

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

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

// refuseNewCalls makes clone3 and pidfd_open fail, as container runtimes'
// filters do for calls that they do not know or allow.
func refuseNewCalls(errno syscall.Errno) func() error {
	return func() error {
		filter := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: 0}, // the call's number
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CLONE3, Jt: 2},
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PIDFD_OPEN, Jt: 1},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		}
		prog := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		_, _, failure := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&prog)))
		if failure != 0 {
			return os.NewSyscallError("seccomp", failure)
		}
		if _, err := unix.PidfdOpen(os.Getpid(), 0); !errors.Is(err, errno) {
			return fmt.Errorf("under the filter, pidfd_open gave: %w", err)
		}
		return nil
	}
}
