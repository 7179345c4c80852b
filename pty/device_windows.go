package pty

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/internal/winproc"
	"github.com/goproctree/go-proctree/proctree"
)

// A device is a pseudo-console.
type device struct {
	console  *winproc.PseudoConsole
	keyboard *os.File
}

// open makes a terminal whose output goes to screen, which it then owns.
func open(size Size, screen *os.File, _ *stream.Reader) (*device, error) {
	keys, keyboard, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer keys.Close()
	console, err := winproc.NewPseudoConsole(size.Rows, size.Cols, keys, screen)
	if err != nil {
		_ = keyboard.Close()
		return nil, err
	}
	_ = screen.Close() // the console has its own copy, whose end is the output's
	return &device{console: console, keyboard: keyboard}, nil
}

func (d *device) treeEnd() *os.File { return d.console.File }

func rootAttr(own *syscall.SysProcAttr, drivers []proctree.Driver) (*syscall.SysProcAttr, error) {
	ours := []string{"jobobject", "polling", "cgroupv2", "reaper", "pgroup"} // the last three are passed over
	for _, d := range drivers {
		if d != nil && !slices.Contains(ours, d.Name()) {
			return nil, fmt.Errorf("pty: driver %s cannot start a root on a pseudo-console: %w", d.Name(), errors.ErrUnsupported)
		}
	}
	if winproc.LeavesConsole(own) {
		return nil, errors.New("pty: SysProcAttr takes the root off its pseudo-console")
	}
	return own, nil
}

// drain has nothing to do: the console writes to the reader's pipe itself.
func (*device) drain(bool) {}

func (d *device) write(p []byte) (int, error) { return d.keyboard.Write(p) }

func (d *device) resize(size Size) error { return d.console.Resize(size.Rows, size.Cols) }

// finish has the console write its last frame and exit. Before Windows 11 24H2 it
// waits until that has been read or discarded.
func (d *device) finish() {
	d.console.Close()
	_ = d.keyboard.Close()
}

// close does not wait, because the console waits for members that are slow to exit.
func (d *device) close() { go d.finish() }
