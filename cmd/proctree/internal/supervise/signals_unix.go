//go:build unix

package supervise

import (
	"cmp"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree"
)

// CatchSignals takes the signals that a supervisor handles, except those that we
// were started with ignored: left alone, they stay ignored in the tree.
func CatchSignals(t *terminal.Terminal, forward []os.Signal) <-chan os.Signal {
	caught := make(chan os.Signal, 64)
	signals.NotifyEnd(caught)
	wanted := []os.Signal{syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT}
	if t != nil {
		wanted = append(wanted, syscall.SIGTTIN)
		// If our own writes can raise SIGTTOU, catching it would retry them for ever.
		if !t.StopsWriters() {
			wanted = append(wanted, syscall.SIGTTOU)
		}
	}
	signals.NotifyUnlessIgnored(caught, wanted...)
	for _, sig := range forward { // to Notify, an empty list means all
		signal.Notify(caught, sig)
	}
	signals.SurviveClosedOutput()
	return caught
}

func (s *supervisor) onSignal(sig syscall.Signal) { s.handle(sig, s.isTyped(sig)) }

// catchUpWithKey acts on a key that has ended the root, though its signal is still on
// its way to us. That signal will count as a copy.
func (s *supervisor) catchUpWithKey() {
	if key, _ := s.Keys.heard(); key != 0 {
		s.handle(key, true)
	}
}

func (s *supervisor) handle(sig syscall.Signal, typed bool) {
	switch {
	case slices.Contains(s.Forward, os.Signal(sig)):
		s.onRequest(sig, typed)
	case sig == syscall.SIGWINCH && s.Screen != nil:
		s.Screen.resize()
	case sig == syscall.SIGWINCH && len(s.Lines.hostEnds) > 0:
		s.resizeLines()
	case sig == syscall.SIGUSR1, sig == syscall.SIGUSR2, sig == syscall.SIGWINCH:
		if !typed {
			_ = s.cmd.Signal(sig) // the tree may have just ended
		}
	case stopsJob(sig):
		s.suspend(sig, typed)
	case signals.AsksToEnd(sig):
		s.onRequest(sig, typed)
	}
}

// isTyped reports whether sig, which has just arrived, went to our whole process group
// as the terminal's signals do. Where that is not known, it assumes so whenever the
// terminal could have sent sig.
func (s *supervisor) isTyped(sig syscall.Signal) bool {
	if !s.cmd.Foreground || !IsKeySignal(sig) && sig != syscall.SIGWINCH && !stopsJob(sig) {
		return false
	}
	if IsKeySignal(sig) {
		if key, known := s.Keys.heard(); known {
			return key != 0
		}
	}
	return s.Terminal.CouldSend(sig)
}

// ShareInterruption ends this process with SIGINT if a Ctrl-C ended the root.
// A shell shows 130 either way, but only this makes it leave a loop or script.
func ShareInterruption(t *terminal.Terminal, end Outcome) {
	if end.Result != nil && end.Result.Exit.Signal != syscall.SIGINT || session() == os.Getpid() {
		return
	}
	if !end.Interrupted || !t.CouldSend(syscall.SIGINT) {
		return
	}
	signal.Reset(syscall.SIGINT)
	if syscall.Kill(os.Getpid(), syscall.SIGINT) == nil {
		time.Sleep(deathTimeout)
	}
}

func session() int {
	id, _ := unix.Getsid(0) // cannot fail for oneself
	return id
}

// signalInOrder sends a request to exit to the members that can take it at once. The others,
// such as npm and tee, follow them out, or are asked as leftovers.
func (s *supervisor) signalInOrder(sig os.Signal) error {
	living, number := s.members(), sig.(syscall.Signal)
	policy := members.Policy{Signal: number, Grace: cmp.Or(s.cmd.Grace, proctree.DefaultGrace)}
	due, waiting := members.NewOrder(living, s.cmd.Pid(), policy).Divide(living, living)
	if len(waiting) == 0 {
		return s.cmd.Signal(sig)
	}
	for _, member := range due {
		_ = proctable.System.Signal(member.ID, number) // it may have just exited
	}
	return nil
}
