// Package pty runs a process tree on a pseudo-terminal of its own, so that its
// programs prompt, colour and buffer as they do for a person. On Windows the
// terminal is a pseudo-console (ConPTY), which needs Windows 10 1809.
package pty

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/proctree"
)

// A Size is a terminal's size in characters. Zero Rows are 24, and zero Cols 80.
type Size struct {
	Rows, Cols int
}

func (s Size) resolve() (Size, error) {
	if min(s.Rows, s.Cols) < 0 || max(s.Rows, s.Cols) > math.MaxInt16 {
		return s, fmt.Errorf("pty: %d rows and %d columns: each must be from 0 to %d", s.Rows, s.Cols, math.MaxInt16)
	}
	return Size{Rows: cmp.Or(s.Rows, 24), Cols: cmp.Or(s.Cols, 80)}, nil
}

// A Terminal is the host's end of a tree's terminal. Its methods are safe for
// concurrent use.
type Terminal struct {
	device *device
	output *stream.Reader
	hangUp func()

	over, done <-chan struct{} // the terminal's own end, and the tree's
}

func (t *Terminal) ended() bool { return wait.Closed(t.over) || wait.Closed(t.done) }

// Start starts cmd with a new terminal as its standard streams. Stdout and Stderr must not be
// set. If Stdin is, the root reads that instead, as data that is neither edited nor echoed.
// Control the tree through cmd as usual. Where package exec lets leftovers go, the terminal
// ends as the root exits, and not when the tree is over.
//
// Read the terminal, since a tree blocks when it is full, and close it in the end. On
// Unix a stop does not wait for the reader. Up to 8 MiB are kept for it during the
// grace, beyond which the tree blocks, and 8 MiB more during the kill, beyond which
// output is dropped.
//
// An interactive shell ignores the request to exit. So during a grace, once the other
// members have gone, it is sent SIGHUP.
//
// Jobs in the background outlast the root, and are leftovers like any others. For that, on Unix,
// a helper process leads the terminal's session and is the root's parent. There is none under
// NoHelper, with a SysProcAttr or a limit on processes, or on OpenBSD, and then the root's exit
// sends its jobs SIGHUP. Outside Linux, leftovers can no longer write to the terminal.
//
// On the BSDs an interactive shell takes the whole grace, unless StopSignal is SIGHUP. On
// Windows a third party's driver is refused.
func Start(cmd proctree.Starter, size Size) (*Terminal, error) {
	size, err := size.resolve()
	if err != nil {
		return nil, err
	}
	tree := engine.Of(cmd)
	if tree.Begun() {
		return nil, errors.New("pty: the command has already started")
	}
	output, screen, err := stream.Pipe()
	if err != nil {
		return nil, fmt.Errorf("pty: %w", err)
	}
	device, err := open(size, screen, output)
	if err != nil {
		_, _ = output.Close(), screen.Close()
		return nil, fmt.Errorf("pty: opening a terminal: %w", err)
	}

	over, end := context.WithCancel(context.Background())
	t := &Terminal{hangUp: sync.OnceFunc(tree.HangUp), device: device, output: output, over: over.Done(), done: tree.Done()}
	tree.Streams.Terminal = &stream.Terminal{File: device.treeEnd(), Output: output, End: end, Attr: rootAttr, Stopping: func(killing bool) {
		if device.drain(killing); !killing {
			hangUpShells(tree)
		}
	}}
	if err := cmd.Start(); err != nil {
		end()
		_ = t.Close()
		return nil, err
	}
	go func() {
		defer end()
		_ = wait.For(over, t.done)
		device.finish()
	}()
	return t, nil
}

// Read reads what the tree has written, and the echo of what was typed. After the
// tree is over it gives the rest and then io.EOF, even if a process outside the
// tree holds the terminal open.
func (t *Terminal) Read(p []byte) (int, error) { return t.output.Read(p) }

// SetReadDeadline is [os.File.SetReadDeadline].
func (t *Terminal) SetReadDeadline(deadline time.Time) error {
	return t.output.SetReadDeadline(deadline)
}

// Write types p. Enter is "\r", and Ctrl-C is "\x03". Once the tree is over,
// Write returns [os.ErrClosed].
func (t *Terminal) Write(p []byte) (int, error) {
	if t.ended() {
		return 0, os.ErrClosed
	}
	n, err := t.device.write(p)
	if err != nil && t.ended() {
		err = os.ErrClosed
	}
	return n, err
}

// Resize changes the terminal's size, and tells the program in its foreground.
// Once the tree is over it does nothing.
func (t *Terminal) Resize(size Size) error {
	size, err := size.resolve()
	if err != nil {
		return err
	}
	if err := t.device.resize(size); err != nil && !t.ended() {
		return fmt.Errorf("pty: resizing: %w", err)
	}
	return nil
}

// Close discards what is unread and releases the terminal. To a tree that still
// runs it is a closed window, which most programs do not outlive; only
// [proctree.Cmd.Stop] is sure to end them. Later calls do nothing.
func (t *Terminal) Close() error {
	err := t.output.Close()
	t.device.close()
	t.hangUp()
	return err
}
