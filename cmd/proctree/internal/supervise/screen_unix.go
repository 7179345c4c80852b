//go:build unix

package supervise

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/internal/terminal/pseudo"
	"github.com/goproctree/go-proctree/proctree"
)

// An unechoed Cmd starts on a terminal that does not show what we type.
type unechoed struct{ *proctree.Cmd }

func (c unechoed) Start() error {
	_ = pseudo.Control(engine.Of(c).Streams.Terminal.File, terminal.StopEcho) // an echo would only be untidy
	return c.Cmd.Start()
}

// endInput types the end of input. That lasts for one read, so it is
// typed whenever the tree has taken the last. A program that reads single keys may
// answer each and not exit. It gets them ever more seldom, and so can fall idle.
func (s *Screen) endInput() {
	treeEnd := engine.Of(s.cmd).Streams.Terminal.File
	for checks, due := 0, 0; ; checks++ {
		unread, byLine := inputState(treeEnd)
		if byLine {
			checks, due = 0, 0
		}
		if !unread && checks >= due {
			_, _ = io.WriteString(s.inner, "\x04") // fails only as the tree ends
			due = 2*checks + 1
		}
		if wait.AtMost(inputInterval, s.cmd.Done()) {
			return
		}
	}
}

// inputState reports whether tty has input for a reader, and takes it by the line.
func inputState(tty *os.File) (unread, byLine bool) {
	_ = pseudo.Control(tty, func(fd int) error { // a closed terminal has neither
		polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		_, err := unix.Poll(polled, 0)
		unread, byLine = polled[0].Revents&unix.POLLIN != 0, terminal.ReadsLines(uintptr(fd))
		return err
	})
	return unread, byLine
}

// pause puts our terminal's modes back, until resume is called.
func (s *Screen) pause() (resume func()) {
	s.restore()
	return func() {
		s.passKeys()
		s.resize()
	}
}
