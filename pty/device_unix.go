//go:build unix

package pty

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/internal/terminal/pseudo"
	"github.com/goproctree/go-proctree/proctree"
)

// A device is a pseudo-terminal. The host holds the tree's end too, so that the
// terminal lasts as long as the tree, whatever its members close.
type device struct {
	host, tree *os.File
	shown      *stream.Reader // reads host, and owns it
	outlet     outlet
}

// open makes a terminal whose output goes to screen, which it then owns, and so to output.
func open(size Size, screen *os.File, output *stream.Reader) (*device, error) {
	host, tree, err := pseudo.Open(size.Rows, size.Cols)
	if err != nil {
		return nil, err
	}
	d := &device{host: host, tree: tree, shown: stream.TerminalReader(host), outlet: outlet{screen: screen, output: output}}
	go func() {
		_, _ = io.Copy(&d.outlet, d.shown) // it fails only after Close
		_ = screen.Close()
	}()
	return d, nil
}

func (d *device) treeEnd() *os.File { return d.tree }

// rootAttr makes the terminal the controlling one of the root's new session.
func rootAttr(own *syscall.SysProcAttr, _ []proctree.Driver) (*syscall.SysProcAttr, error) {
	attr := *cmp.Or(own, new(syscall.SysProcAttr))
	if attr.Foreground || attr.Pgid != 0 || attr.Noctty {
		return nil, errors.New("pty: the root leads the terminal's session, which rules out SysProcAttr's Foreground, Pgid and Noctty")
	}
	attr.Setsid, attr.Setpgid, attr.Setctty, attr.Ctty = true, false, true, 1
	return &attr, nil
}

// drain keeps the output flowing from now on, whether or not it is read.
func (d *device) drain(killing bool) {
	if d.outlet.stopping.Store(true); killing {
		d.outlet.killing.Store(true)
	}
	d.outlet.makeRoom()
	_ = pseudo.Control(d.tree, terminal.RestartOutput) // macOS takes it away as the root exits
}

func (d *device) write(p []byte) (int, error) {
	n, err := d.host.Write(p)
	if errors.Is(err, syscall.EIO) { // outside Linux, the root's exit revokes the terminal
		err = os.ErrClosed
	}
	return n, err
}

func (d *device) resize(size Size) error { return pseudo.Resize(d.host, size.Rows, size.Cols) }

// finish ends the output after what has been written by now.
func (d *device) finish() {
	d.shown.Finish()
	_ = d.tree.Close()
}

func (d *device) close() { _, _ = d.shown.Close(), d.tree.Close() }
