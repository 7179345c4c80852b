//go:build unix

package helper

import (
	"runtime"
	"strconv"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// InitAtStartup is false if this package was loaded later, as part of a plugin.
var InitAtStartup bool

// exitDeclined is the status of a process that was given a role and did not play it.
const exitDeclined = 125

// init takes over a process that [Spawn] started, which never goes on to the host's main. The
// arguments do not count, since an emulator may have rewritten them.
func init() {
	role, _ := syscall.Getenv(members.RoleVariable)
	value, _ := syscall.Getenv(members.SocketVariable)
	fd, err := strconv.Atoi(value)
	run := roles(role)
	if run == nil || err != nil || !isMarked(fd) {
		InitAtStartup = !calledBy("plugin.open")
		return
	}
	// A helper runs commands and sends signals, so it obeys only one who could do
	// the same without it.
	if !leadsToParent(fd) {
		syscall.Exit(exitDeclined)
	}
	if !MayPlay(role) || !sameUser(fd) || !disarm(role) {
		_ = Send(rawfile.FD(fd), &Hello{Declined: true})
		syscall.Exit(exitDeclined)
	}
	syscall.CloseOnExec(fd)
	run(rawfile.FD(fd))
	syscall.Exit(0)
}

// Pair returns the host's end and the helper's of a new socket. That is marked as made for a
// helper, by an option that is of no use on a local stream. Variables alone would not do: sshd
// and Node.js, for two, give a program a socket to its parent, on which a stranger may write.
func Pair() (host, helper rawfile.FD, err error) {
	pair, err := socketPair()
	if err != nil {
		return 0, 0, err
	}
	host, helper = rawfile.FD(pair[0]), rawfile.FD(pair[1])
	if err = syscall.SetsockoptInt(pair[1], syscall.SOL_SOCKET, syscall.SO_BROADCAST, 1); err == nil && !isMarked(pair[1]) {
		err = syscall.ENOTSUP
	}
	if err != nil {
		host.Close()
		helper.Close()
	}
	return host, helper, err
}

func isMarked(fd int) bool {
	on, err := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_BROADCAST)
	return err == nil && on != 0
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
	socket, theirs, err := Pair()
	if err != nil {
		return 0, 0, err
	}
	defer theirs.Close()
	files, slot := make([]uintptr, len(attr.Files)), 0
	for i, fd := range attr.Files {
		if files[i] = fd; fd == Socket {
			files[i], slot = uintptr(theirs), i
		}
	}
	attr.Files, attr.Env = files, Environment(role, slot)
	if pid, err = syscall.ForkExec(exe, []string{role}, &attr); err != nil {
		socket.Close()
	}
	return pid, socket, err
}

// Special values in the files given to Spawn.
const (
	Closed = ^uintptr(0)
	Socket = ^uintptr(1)
)

// Environment returns a helper's. It keeps only what the executable needs to
// load, and the marker by which an enclosing tree knows the helper. The host's
// GODEBUG and the like would disturb it, and its secrets have no business there.
func Environment(role string, socket int) []string {
	env := []string{"GOMAXPROCS=1", members.RoleVariable + "=" + role, members.SocketVariable + "=" + strconv.Itoa(socket)}
	for _, entry := range syscall.Environ() {
		for _, prefix := range [...]string{"LD_LIBRARY_PATH=", "DYLD_", "QEMU_", marker.Variable + "="} {
			if len(entry) >= len(prefix) && entry[:len(prefix)] == prefix {
				env = append(env, entry)
			}
		}
	}
	return env
}
