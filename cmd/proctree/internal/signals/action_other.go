//go:build unix && !(linux && (amd64 || arm64))

package signals

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

const relayed = false

// Notify is signal.Notify on this system.
func Notify(caught chan<- os.Signal, list ...os.Signal) {
	for _, sig := range list { // to signal.Notify, an empty list means all
		if sig == unix.SIGPROF {
			resetProfiling()
		}
		signal.Notify(caught, sig)
	}
}

// Reset undoes Notify.
func Reset(sig unix.Signal) { signal.Reset(sig) }

// SentByKernel knows nothing on this system.
func SentByKernel(unix.Signal) (kernel, known bool) { return false, false }

// Ignored reports whether this process is known to ignore sig.
func Ignored(sig unix.Signal) bool { return signal.Ignored(sig) }

// StopSelf stops this process, and returns when it continues. It uses SIGSTOP,
// because Go cannot give a caught signal its default action back.
func StopSelf(unix.Signal) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, unix.SIGCONT)
	defer signal.Stop(continued)
	if unix.Kill(unix.Getpid(), unix.SIGSTOP) == nil {
		<-continued
	}
}
