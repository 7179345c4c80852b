//go:build unix && !linux

package helper

import (
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// prepare makes a helper deaf to the requests of an enclosing tree, which it must
// outlast to end its own.
func prepare(string) {
	const sigIgnore = 1
	for sig := syscall.Signal(1); sig <= syscall.SIGUSR2; sig++ {
		switch sig {
		case syscall.SIGCHLD, syscall.SIGURG: // wait4 and the scheduler need them
		case syscall.SIGCONT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU: // a child would inherit the change
		default:
			setHandler(sig, sigIgnore)
		}
	}
}

// dieOf ends this process by sig, and leaves no core.
func dieOf(sig syscall.Signal) {
	const sigDefault = 0
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, new(syscall.Rlimit))
	setHandler(sig, sigDefault)
	_ = syscall.Kill(syscall.Getpid(), sig)
	rawfile.Sleep(time.Second) // another thread may be the one to take it
}

// setHandler calls sigaction directly, as package os/signal is not ready this early. OpenBSD
// allows no direct call, so there a helper still dies of a request.
func setHandler(sig syscall.Signal, to uintptr) {
	var sigaction uintptr
	switch runtime.GOOS {
	case "darwin":
		sigaction = 46
	case "freebsd":
		sigaction = 416
	case "netbsd":
		sigaction = 340 // __sigaction_sigtramp, which needs a trampoline only for a function
	default:
		return
	}
	action := [8]uintptr{to} // the handler comes first on all three
	_, _, _ = syscall.RawSyscall6(sigaction, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, 0, 0, 0)
}
