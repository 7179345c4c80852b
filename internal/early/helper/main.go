//go:build unix

package helper

import (
	"runtime"
	"strconv"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// The variables that make a process a helper. The root never sees them.
const (
	roleVariable   = "PROCTREE_HELPER"
	socketVariable = "PROCTREE_HELPER_FD"
)

// InitAtStartup is false if this package was loaded later, as part of a plugin.
var InitAtStartup bool

func init() {
	role, _ := syscall.Getenv(roleVariable)
	run := roles(role)
	if run == nil {
		InitAtStartup = !calledBy("plugin.open")
		return
	}
	// Anyone can set the variables, so a program with privileges of its own must
	// not obey them.
	value, _ := syscall.Getenv(socketVariable)
	fd, err := strconv.Atoi(value)
	if err != nil || Privileged() || !isSocket(fd) {
		return
	}
	syscall.CloseOnExec(fd)
	run(rawfile.FD(fd))
	syscall.Exit(0)
}

func isSocket(fd int) bool {
	var stat syscall.Stat_t
	return syscall.Fstat(fd, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFSOCK
}

func calledBy(function string) bool {
	var pcs [8]uintptr
	for _, pc := range pcs[:runtime.Callers(2, pcs[:])] {
		if runtime.FuncForPC(pc-1).Name() == function {
			return true
		}
	}
	return false
}

// Spawn starts the executable exe as a helper and returns its pid and a blocking
// socket to it. The helper's end takes the place of each [Socket] in attr.Files.
func Spawn(exe, role string, attr syscall.ProcAttr) (pid int, socket rawfile.FD, err error) {
	pair, err := socketPair()
	if err != nil {
		return 0, 0, err
	}
	defer syscall.Close(pair[1])
	files, slot := make([]uintptr, len(attr.Files)), 0
	for i, fd := range attr.Files {
		if files[i] = fd; fd == Socket {
			files[i], slot = uintptr(pair[1]), i
		}
	}
	attr.Files = files
	attr.Env = append(environment(), roleVariable+"="+role, socketVariable+"="+strconv.Itoa(slot))
	if pid, err = syscall.ForkExec(exe, []string{role}, &attr); err != nil {
		_ = syscall.Close(pair[0])
		return 0, 0, err
	}
	return pid, rawfile.FD(pair[0]), nil
}

// Special values in the files given to Spawn.
const (
	Closed = ^uintptr(0)
	Socket = ^uintptr(1)
)

// environment keeps only what the executable needs to load, and the marker by
// which an enclosing tree knows the helper. The host's GODEBUG and the like
// would disturb it, and its secrets have no business there.
func environment() []string {
	env := []string{"GOMAXPROCS=1"}
	for _, entry := range syscall.Environ() {
		for _, prefix := range [...]string{"LD_LIBRARY_PATH=", "DYLD_", marker.Variable + "="} {
			if len(entry) >= len(prefix) && entry[:len(prefix)] == prefix {
				env = append(env, entry)
			}
		}
	}
	return env
}
