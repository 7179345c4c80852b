package supervise

import (
	"errors"
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/internal/terminal"
)

// CatchSignals takes the signals that a supervisor handles.
func CatchSignals(*terminal.Terminal, []os.Signal) <-chan os.Signal {
	caught := make(chan os.Signal, 8)
	signals.NotifyEnd(caught)
	return caught
}

// onSignal takes SIGINT for a key, which goes to every process on the console.
func (s *supervisor) onSignal(sig syscall.Signal) {
	s.onRequest(sig, s.cmd.Foreground && sig == syscall.SIGINT)
}

// A KeyListener is nothing here: only the console interrupts.
type KeyListener struct{}

// ListenForKeys returns nil.
func ListenForKeys() *KeyListener { return nil }

// IsKeyListener reports false.
func IsKeyListener([]string) bool { return false }

// Pid returns 0.
func (*KeyListener) Pid() int { return 0 }

// ReachedJob reports whether sig is a key, which goes to every process on the console t.
func (*KeyListener) ReachedJob(sig syscall.Signal, t *terminal.Terminal) bool {
	return t != nil && sig == syscall.SIGINT
}

// Close does nothing.
func (*KeyListener) Close() {}

func (*supervisor) catchUpWithKey() {}

// ShareInterruption has nothing to do: the root's exit code tells of a Ctrl-C.
func ShareInterruption(*terminal.Terminal, Outcome) {}

// signalInOrder leaves it to a stop, whose request is the only signal here.
func (*supervisor) signalInOrder(os.Signal) error { return errors.ErrUnsupported }
