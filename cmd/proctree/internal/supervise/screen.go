package supervise

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"golang.org/x/term"

	"github.com/goproctree/go-proctree/internal/early/wait"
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
	drained <-chan struct{}
	lost    error // why stdout did not take it all; final once drained is closed
}

// StartScreen starts cmd, whose standard streams must not be set, on a new terminal.
func StartScreen(cmd *proctree.Cmd, outer *terminal.Terminal) (*Screen, error) {
	if os.Getenv("TERM") == "" {
		cmd.Env = append(cmd.Environ(), "TERM=xterm-256color")
	}
	s := &Screen{cmd: cmd, outer: outer}
	var err error
	if s.inner, err = pty.Start(cmd, s.size()); err != nil {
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

// show copies the terminal to stdout. If that fails, the tree sees a closed window.
func (s *Screen) show() {
	_, err := io.Copy(os.Stdout, s.inner)
	_ = s.inner.Close()
	// A reader that has gone, as head does, wants no more.
	if info, _ := os.Stdout.Stat(); err != nil && (info == nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0) {
		s.lost = fmt.Errorf("the command's output was lost: %w", err)
	}
}

// passKeys leaves the keys alone if stdout is a pipe, whose reader may want them.
func (s *Screen) passKeys() {
	s.restore = func() {}
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
		s.restore = s.outer.PassKeys()
	}
}

// typeStdin types our stdin, and then the key that ends input.
func (s *Screen) typeStdin() {
	// Reading would stop a background job, though its tree may want no input.
	for s.outer != nil && term.IsTerminal(int(os.Stdin.Fd())) && !s.outer.Foreground() {
		time.Sleep(screenInterval)
	}
	s.typeAll(os.Stdin)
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
