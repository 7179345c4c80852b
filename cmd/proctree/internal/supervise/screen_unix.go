//go:build unix

package supervise

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/terminal"
)

// typeAll types input. A terminal's end of input lasts for one read, so it is then
// typed whenever the tree has taken the last. A program that reads single keys may
// answer each and not exit. It gets them ever more seldom, and so can fall idle.
func (s *Screen) typeAll(input io.Reader) {
	_, _ = io.Copy(s.inner, input) // an error is an end too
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
	if conn, err := tty.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { // a closed terminal has neither
			polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			_, _ = unix.Poll(polled, 0)
			unread, byLine = polled[0].Revents&unix.POLLIN != 0, terminal.ReadsLines(fd)
		})
	}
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
