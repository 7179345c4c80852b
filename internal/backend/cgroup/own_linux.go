// Package cgroup finds the host's place in the cgroup v2 hierarchy, and prepares
// a cgroup there to be the parent of limited trees.
package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

type location struct {
	id   uint64 // 0 where the kernel does not tell
	name string // as /proc/self/cgroup has it
	dir  cgroupfs.Dir
}

// last spares reading the mount table while the host stays where it is.
var last atomic.Pointer[location]

// Own returns the directory of the host's cgroup.
func Own() (cgroupfs.Dir, error) {
	id := ownID()
	if l := last.Load(); l != nil && id != 0 && l.id == id {
		return l.dir, nil
	}
	membership, err := rawfile.Read("/proc/self/cgroup", nil)
	if err != nil {
		return "", fmt.Errorf("reading /proc/self/cgroup: %w", err)
	}
	name, ok := unifiedName(string(membership))
	if !ok {
		return "", errNotMounted
	}
	if l := last.Load(); l != nil && l.name == name {
		return l.dir, nil
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return "", err
	}
	candidates, mounted := locate(name, string(mounts))
	for _, dir := range candidates {
		if IsCgroup(dir) { // a later mount may hide this one
			if ownID() != id { // the host has moved meanwhile
				id = 0
			}
			last.Store(&location{id, name, dir})
			return dir, nil
		}
	}
	if !mounted || len(candidates) > 0 {
		return "", errNotMounted
	}
	return "", fmt.Errorf("no cgroup v2 mount shows the host's cgroup %q", name)
}

// ownID takes a fraction of the time that /proc does, from Linux 6.13 on.
func ownID() uint64 {
	pidfd, err := proctable.OpenPidfd(os.Getpid())
	if err != nil {
		return 0
	}
	defer pidfd.Close()
	// Only the newest x/sys has these, and every importer would have to take that.
	const getInfo = 0xc040ff0b // PIDFD_GET_INFO
	var info struct {          // the first version of struct pidfd_info
		_, cgroupID uint64
		_           [48]byte
	}
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(pidfd), getInfo, uintptr(unsafe.Pointer(&info))) // a failure leaves 0
	return info.cgroupID
}

var errNotMounted = errors.New("cgroup v2 is not mounted")

// IsCgroup reports whether dir is a cgroup v2 directory.
func IsCgroup(dir cgroupfs.Dir) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir.Path("cgroup.procs"), &fs) == nil && fs.Type == unix.CGROUP2_SUPER_MAGIC
}

// unifiedName returns the v2 entry of /proc/self/cgroup.
func unifiedName(membership string) (string, bool) {
	for line := range strings.Lines(membership) {
		if name, ok := strings.CutPrefix(line, "0::"); ok {
			return strings.TrimSuffix(name, "\n"), true
		}
	}
	return "", false
}

// locate returns the directories at which the mounts show the named cgroup. Both
// the name and each mount's root are relative to the host's cgroup namespace.
func locate(name, mountinfo string) (dirs []cgroupfs.Dir, mounted bool) {
	for line := range strings.Lines(mountinfo) {
		mount, filesystem, _ := strings.Cut(line, " - ")
		fields := strings.Split(mount, " ")
		if !strings.HasPrefix(filesystem, "cgroup2 ") || len(fields) < 5 {
			continue
		}
		mounted = true
		root, point := strings.TrimSuffix(unescape(fields[3]), "/"), unescape(fields[4])
		if rest, ok := strings.CutPrefix(name+"/", root+"/"); ok && !strings.Contains("/"+rest, "/../") {
			dirs = append(dirs, cgroupfs.Dir(path.Join(point, rest)))
		}
	}
	return dirs, mounted
}

// unescape undoes mountinfo's octal escapes.
func unescape(field string) string {
	var b strings.Builder
	for i := 0; i < len(field); i++ {
		c := field[i]
		if c == '\\' && i+4 <= len(field) {
			if code, err := strconv.ParseUint(field[i+1:i+4], 8, 8); err == nil {
				c, i = byte(code), i+3
			}
		}
		b.WriteByte(c)
	}
	return b.String()
}
