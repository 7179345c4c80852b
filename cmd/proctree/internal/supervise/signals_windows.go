package supervise

import (
	"os"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree"
)

// CatchSignals takes the signals that a supervisor handles.
func CatchSignals(*terminal.Terminal, []os.Signal) <-chan os.Signal {
	caught := make(chan os.Signal, 8)
	signals.NotifyEnd(caught)
	return caught
}

func (s *supervisor) onSignal(sig syscall.Signal) { s.onRequest(sig) }

// sentByTerminal reports whether sig came from the console, and so went to the
// other processes that use it.
func sentByTerminal(t *terminal.Terminal, sig syscall.Signal) bool {
	return t != nil && sig == syscall.SIGINT
}

// ShareInterruption has nothing to do: the root's exit code tells of a Ctrl-C.
func ShareInterruption(*terminal.Terminal, Outcome) {}

// StartInTerminal starts a tree that shares our console.
func StartInTerminal(start func(prepare func(*proctree.Cmd)) error) error {
	return start(func(cmd *proctree.Cmd) { cmd.Foreground = true })
}

// A job is nothing here: a console is shared, not handed over.
type job struct{ checks <-chan time.Time }

func newJob(*proctree.Cmd) job           { return job{} }
func (*supervisor) checkJob()            {}
func (*supervisor) endJob(proctree.Exit) {}

func (s *supervisor) signalInOrder(sig os.Signal) error { return s.cmd.Signal(sig) }
