//go:build unix && !linux

package helper

import (
	"runtime"
	"syscall"
	"unsafe"
)

// prepare makes the guard deaf to the requests of an enclosing tree, which it must
// outlast to end its own. Package os/signal is not ready this early, so it calls
// sigaction directly. OpenBSD allows no direct call, and there the guard still dies.
func prepare(string) {
	var sigaction uintptr
	switch runtime.GOOS {
	case "darwin":
		sigaction = 46
	case "freebsd":
		sigaction = 416
	case "netbsd":
		sigaction = 340 // __sigaction_sigtramp, which needs no trampoline to ignore
	default:
		return
	}
	const sigIgn = 1
	action := [8]uintptr{sigIgn} // the handler comes first on all three
	for sig := syscall.Signal(1); sig <= syscall.SIGUSR2; sig++ {
		if sig != syscall.SIGURG { // the scheduler needs it
			_, _, _ = syscall.RawSyscall6(sigaction, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, 0, 0, 0)
		}
	}
}
