package signals

import (
	"os"
	"os/signal"
	"syscall"
)

// Windows has no signals. These are the ones that a portable script may name.
var signalNames = map[syscall.Signal]string{
	syscall.SIGHUP:  "SIGHUP",
	syscall.SIGINT:  "SIGINT",
	syscall.SIGQUIT: "SIGQUIT",
	syscall.SIGKILL: "SIGKILL",
	syscall.SIGTERM: "SIGTERM",
}

// Named returns the signal with a name such as SIGTERM, or 0.
func Named(name string) syscall.Signal {
	for sig, known := range signalNames {
		if name == known {
			return sig
		}
	}
	return 0
}

// Name returns a name such as SIGTERM, or "".
func Name(sig syscall.Signal) string { return signalNames[sig] }

// Exists reports whether a script may name sig.
func Exists(sig syscall.Signal) bool { return Name(sig) != "" }

// endSignals are Ctrl-C and Ctrl-Break, which arrive as SIGINT, and the console's
// closing, a logoff and a shutdown, which arrive as SIGTERM.
func endSignals() []os.Signal { return []os.Signal{syscall.SIGINT, syscall.SIGTERM} }

// Ignored reports whether this process ignores sig.
func Ignored(sig syscall.Signal) bool { return signal.Ignored(sig) }
