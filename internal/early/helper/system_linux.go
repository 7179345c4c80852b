package helper

import (
	"runtime"
	"syscall"
	"unsafe"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// Executable names this program. Unless it is emulated, that holds even after its file is
// replaced or deleted.
func Executable() string {
	if path := proctable.Emulated(); path != "" {
		return path
	}
	return "/proc/self/exe"
}

func roles(role string) func(rawfile.FD) {
	switch role {
	case Guard:
		return runGuard
	case Reaper:
		return runReaper
	case Cleaner:
		return runCleaner
	case Leader:
		return runLeader
	case launcher:
		return runLauncher
	}
	return nil
}

func socketPair() ([2]int, error) {
	return syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
}

// prepare names the process and makes it deaf to signals. The runtime still
// believes that it handles them, so it resets them to the default in a child.
func prepare(name string) {
	title := append([]byte(name), 0)
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(&title[0])), 0)
	// If someone has stopped this process, the host's death wakes it.
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_PDEATHSIG, uintptr(syscall.SIGCONT), 0)
	for sig := syscall.Signal(1); sig <= 64; sig++ {
		switch sig {
		case syscall.SIGCHLD, syscall.SIGURG:
			// Harmless, and wait4 and the scheduler need them.
		case syscall.SIGCONT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU:
			// Harmless in a session of one's own, and a child would inherit the change.
		case 32, 33, 34:
			// Left to detach, for a child would inherit this change too.
		default:
			ignore(sig)
		}
	}
}

// Inherits reports whether the runtime leaves sig ignored if it finds it so. A
// child of a Go program then ignores it too.
func Inherits(sig syscall.Signal) bool {
	switch sig {
	case syscall.SIGHUP, syscall.SIGINT, syscall.SIGCONT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, 32, 33, 34:
		return true
	}
	return false
}

const sigDefault, sigIgnore = 0, 1

func ignore(sig syscall.Signal) { setHandler(sig, sigIgnore) }

// dieOf ends this process by sig, and leaves no core.
func dieOf(sig syscall.Signal) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0)
	setHandler(sig, sigDefault)
	_ = syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), sig)
}

func setHandler(sig syscall.Signal, to uintptr) {
	var action [8]uintptr // struct sigaction, with room to spare
	handler, maskSize := 0, uintptr(8)
	if runtime.GOARCH[:3] == "mip" {
		handler, maskSize = 1, 16
	}
	action[handler] = to
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
}

// detach lets go of the host's directory and of every inherited descriptor, once
// there is no more child to start.
func detach(keep rawfile.FD) {
	for sig := syscall.Signal(32); sig <= 34; sig++ {
		ignore(sig)
	}
	setHandler(syscall.SIGCHLD, sigDefault) // the runtime's would run for each member
	_ = syscall.Chdir("/")
	names, _ := rawfile.List("/proc/self/fd")
	for _, name := range names {
		if fd, _ := rawfile.Number(name); rawfile.FD(fd) != keep && inheritable(uintptr(fd)) {
			rawfile.FD(fd).Close()
		}
	}
}

func inheritable(fd uintptr) bool {
	flags, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, fd, syscall.F_GETFD, 0)
	return errno == 0 && flags&syscall.FD_CLOEXEC == 0
}

// WithSocket returns files followed by [Socket], in the first slot that does not
// hide a descriptor which a child would otherwise inherit.
func WithSocket(files []uintptr) []uintptr {
	for inheritable(uintptr(len(files))) {
		files = append(files, uintptr(len(files)))
	}
	return append(files, Socket)
}
