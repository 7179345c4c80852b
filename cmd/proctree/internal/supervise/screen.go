package supervise

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"golang.org/x/term"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/pty"
)

// A Screen is --pty: a tree's own terminal, joined to our standard streams. Its
// methods are for one goroutine.
type Screen struct {
	cmd     *proctree.Cmd
	inner   *pty.Terminal
	outer   *terminal.Terminal // nil if we have none
	restore func()             // undoes passKeys

	keyboard bool // our stdin is a terminal
	attended bool // so is our stdout: a person can work a pager, and a real terminal answers queries

	drained <-chan struct{}
	lost    error // why stdout did not take it all; final once drained is closed
}

// StartScreen starts cmd, whose standard streams must not be set, on a new terminal. If our stdin
// has data, that is the root's stdin.
func StartScreen(cmd *proctree.Cmd, outer *terminal.Terminal) (*Screen, error) {
	s := &Screen{cmd: cmd, outer: outer, keyboard: isTerminal(os.Stdin)}
	s.attended = s.keyboard && isTerminal(os.Stdout)
	if os.Getenv("TERM") == "" {
		cmd.Env = append(cmd.Environ(), "TERM=xterm-256color")
	}
	if !s.keyboard && !isEmpty(os.Stdin) {
		cmd.Stdin = os.Stdin
	}
	var root proctree.Starter = cmd
	if !s.attended {
		cmd.Env, root = withoutPagers(cmd.Environ()), unechoed{cmd}
	}
	var err error
	if s.inner, err = pty.Start(root, s.size()); err != nil {
		return nil, err
	}
	s.passKeys()
	s.drained = wait.Go(s.show)
	go s.typeStdin()
	if runtime.GOOS == "windows" && outer != nil {
		go s.followSize(cmd.Done())
	}
	return s, nil
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// isEmpty reports whether input is what a job with none gets: the null device, or a closed pipe.
func isEmpty(input *os.File) bool {
	info, err := input.Stat()
	null, _ := os.Stat(os.DevNull)
	return err != nil || info.Mode()&os.ModeCharDevice != 0 && os.SameFile(info, null) || stream.Spent(input)
}

// show copies the terminal to stdout. If that fails, the tree sees a closed window.
func (s *Screen) show() {
	var err error
	if s.attended {
		_, err = io.Copy(os.Stdout, s.inner)
	} else {
		err = copyAnswering(os.Stdout, s.inner, s.size())
	}
	_ = s.inner.Close()
	// A reader that has gone, as head does, wants no more.
	if info, _ := os.Stdout.Stat(); err != nil && (info == nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0) {
		s.lost = fmt.Errorf("the command's output was lost: %w", err)
	}
}

// passKeys leaves the keys alone if stdout is a pipe, whose reader may want them.
func (s *Screen) passKeys() {
	s.restore = func() {}
	if s.attended {
		s.restore = s.outer.PassKeys()
	}
}

// typeStdin types the user's keys, if there are any, and then the key that ends input.
func (s *Screen) typeStdin() {
	if s.keyboard {
		// Reading would stop a background job, though its tree may want no input.
		for s.outer != nil && !s.outer.Foreground() {
			time.Sleep(screenInterval)
		}
		_, _ = io.Copy(s.inner, os.Stdin) // an error is an end too
	}
	s.endInput()
}

func (s *Screen) size() (size pty.Size) {
	size.Rows, size.Cols = s.outer.Size()
	return size
}

func (s *Screen) followSize(done <-chan struct{}) {
	for last := s.size(); !wait.AtMost(screenInterval, done); {
		if size := s.size(); size != last {
			last = size
			s.resize()
		}
	}
}

// resize copies our terminal's size.
func (s *Screen) resize() { _ = s.inner.Resize(s.size()) } // a size that it refuses leaves the old one

// Close puts our terminal's modes back for good, once the tree is over.
func (s *Screen) Close() { s.restore() }

// Drained is closed when stdout has taken the tree's last output.
func (s *Screen) Drained() <-chan struct{} { return s.drained }

// Err returns why output was lost. It is nil until the Screen has drained.
func (s *Screen) Err() error {
	if !wait.Closed(s.drained) {
		return nil
	}
	return s.lost
}
