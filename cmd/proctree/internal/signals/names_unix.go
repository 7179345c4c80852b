//go:build unix

package signals

import (
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Linux's real-time signals have numbers only.
const firstRealTime, lastRealTime syscall.Signal = 32, 64

// Named returns the signal with a name such as SIGTERM, or 0.
func Named(name string) syscall.Signal { return unix.SignalNum(name) }

// Name returns a name such as SIGTERM, or "".
func Name(sig syscall.Signal) string { return unix.SignalName(sig) }

// Exists reports whether this system has sig.
func Exists(sig syscall.Signal) bool {
	return Name(sig) != "" || runtime.GOOS == "linux" && sig <= lastRealTime
}

// endSignals are those whose default action ends a process. SIGPIPE is among
// them only where it can be told from one that our own write raised.
func endSignals() []os.Signal {
	list := []os.Signal{
		unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2,
		unix.SIGALRM, unix.SIGVTALRM, unix.SIGPROF, unix.SIGXCPU, unix.SIGXFSZ,
		unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGSEGV, unix.SIGSYS, unix.SIGTRAP,
	}
	if relayed {
		list = append(list, unix.SIGPIPE)
	}
	names := []string{"SIGEMT"}
	if runtime.GOOS == "linux" {
		names = append(names, "SIGIO", "SIGPWR", "SIGSTKFLT")
		for sig := firstRealTime; sig <= lastRealTime; sig++ {
			list = append(list, sig)
		}
	}
	for _, name := range names {
		if sig := Named(name); sig != 0 {
			list = append(list, sig)
		}
	}
	return list
}
