//go:build unix

package signals

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// Linux's real-time signals, as the GNU C library numbers them. Go cannot catch the first.
const firstRealTime, lastRealTime syscall.Signal = 34, 64

// Named returns the signal with a name such as SIGTERM or SIGRTMIN+3, or 0.
func Named(name string) syscall.Signal {
	for sig := firstRealTime; sig <= lastRealTime && runtime.GOOS == "linux"; sig++ {
		if name == Name(sig) || name == fmt.Sprintf("SIGRTMIN+%d", sig-firstRealTime) || name == fmt.Sprintf("SIGRTMAX-%d", lastRealTime-sig) {
			return sig
		}
	}
	return unix.SignalNum(name)
}

// Name returns a name such as SIGTERM, or "". A real-time signal has the one that "kill -l" gives.
func Name(sig syscall.Signal) string {
	switch above, below := sig-firstRealTime, lastRealTime-sig; {
	case runtime.GOOS != "linux" || above < 0 || below < 0:
		return unix.SignalName(sig)
	case above <= below:
		return strings.TrimSuffix(fmt.Sprintf("SIGRTMIN+%d", above), "+0")
	default:
		return strings.TrimSuffix(fmt.Sprintf("SIGRTMAX-%d", below), "-0")
	}
}

// Exists reports whether this system has sig.
func Exists(sig syscall.Signal) bool {
	return Name(sig) != "" || runtime.GOOS == "linux" && sig <= lastRealTime
}

// endSignals are those whose default action ends a process, but for SIGPROF,
// which Go keeps to itself, and SIGPIPE, which our own writes raise.
func endSignals() []os.Signal {
	list := []os.Signal{
		unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2,
		unix.SIGALRM, unix.SIGVTALRM, unix.SIGXCPU, unix.SIGXFSZ,
		unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGSEGV, unix.SIGSYS, unix.SIGTRAP,
	}
	names := []string{"SIGEMT"}
	if runtime.GOOS == "linux" {
		names = append(names, "SIGIO", "SIGPWR", "SIGSTKFLT")
		for sig := firstRealTime + 1; sig <= lastRealTime; sig++ {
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

// Ignored reports whether this process is known to ignore sig. Go does not look at
// the signals of job control, which a shell ignores within $(...). Linux tells of them.
func Ignored(sig syscall.Signal) bool {
	if sig != unix.SIGTSTP && sig != unix.SIGTTIN && sig != unix.SIGTTOU {
		return signal.Ignored(sig)
	}
	self, _ := proctable.System.Lookup(os.Getpid()) // on failure, none is known to be
	return self.Ignored.Has(sig)
}
