//go:build unix

package supervise

import (
	"io"
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/internal/terminal/pseudo"
	"github.com/goproctree/go-proctree/proctree"
)

// Lines are terminals that carry a tree's output in the place of pipes, on which programs would hold
// it back. They control no session. If none can be opened, the pipes stay.
type Lines struct{ hostEnds []*os.File }

// ForLog gives cmd a line for all of its output. It has no rows, so that nothing scrolls to clear it.
func ForLog(cmd *proctree.Cmd) {
	cmd.Env = append(withoutPagers(cmd.Environ()), "TERM=dumb")
	engine.Of(cmd).Streams.Line = func(io.Writer) (hostEnd, childEnd *os.File) {
		hostEnd, childEnd, _ = pseudo.OpenPlain(0, 80)
		return hostEnd, childEnd
	}
}

// ToTerminals gives cmd a line for each output that is copied to a terminal, such as outer. A pager would
// look for its keys there, so there is none.
func (l *Lines) ToTerminals(cmd *proctree.Cmd, outer *terminal.Terminal) {
	if isTerminal(os.Stdout) {
		cmd.Env = withoutPagers(cmd.Environ())
	}
	engine.Of(cmd).Streams.Line = func(dst io.Writer) (hostEnd, childEnd *os.File) {
		if f, ok := dst.(*os.File); ok && isTerminal(f) {
			hostEnd, childEnd, _ = pseudo.OpenPlain(outer.Size())
			l.hostEnds = append(l.hostEnds, hostEnd)
		}
		return hostEnd, childEnd
	}
}

// resizeLines copies our terminal's size. The tree may have looked before that, so it is told again.
func (s *supervisor) resizeLines() {
	rows, cols := s.Terminal.Size()
	for _, f := range s.Lines.hostEnds {
		_ = pseudo.Resize(f, rows, cols) // it may have just been closed
	}
	_ = s.cmd.Signal(syscall.SIGWINCH)
}
