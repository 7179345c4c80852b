//go:build unix

package pty

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree"
)

// mostQueued is more than any kernel holds for a terminal. It bounds the last
// reads, which an outsider could otherwise feed for ever.
const mostQueued = 1 << 20

// A device is a pseudo-terminal. The host holds the tree's end too, so that the
// terminal lasts as long as the tree, whatever its members close.
type device struct {
	host, tree *os.File
	outlet     outlet
}

// open makes a terminal whose output goes to screen, which it then owns, and so to output.
func open(size Size, screen *os.File, output *stream.Reader) (*device, error) {
	blocking, tree, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer blocking.Close()
	d := &device{tree: tree, outlet: outlet{screen: screen, output: output}}
	if d.host, err = pollable(blocking); err == nil {
		err = d.resize(size)
	}
	if err != nil {
		d.close()
		return nil, err
	}
	go d.copyOutput()
	return d, nil
}

// pollable returns a copy of f that has deadlines.
func pollable(f *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fd), f.Name()), nil
}

func (d *device) treeEnd() *os.File { return d.tree }

// rootAttr makes the terminal the controlling one of the root's new session.
func rootAttr(own *syscall.SysProcAttr, _ []proctree.Driver) (*syscall.SysProcAttr, error) {
	attr := *cmp.Or(own, new(syscall.SysProcAttr))
	if attr.Foreground || attr.Pgid != 0 || attr.Noctty {
		return nil, errors.New("pty: the root leads the terminal's session, which rules out SysProcAttr's Foreground, Pgid and Noctty")
	}
	attr.Setsid, attr.Setpgid, attr.Setctty, attr.Ctty = true, false, true, 0
	return &attr, nil
}

func (d *device) copyOutput() {
	defer d.outlet.screen.Close()
	if _, err := io.Copy(&d.outlet, d.host); errors.Is(err, os.ErrDeadlineExceeded) {
		_, _ = io.CopyN(&d.outlet, queued{d}, mostQueued)
		d.close()
	}
}

// drain keeps the output flowing from now on, whether or not it is read.
func (d *device) drain(killing bool) {
	if d.outlet.stopping.Store(true); killing {
		d.outlet.killing.Store(true)
	}
	d.outlet.makeRoom()
	_ = control(d.tree, terminal.RestartOutput) // macOS takes it away as the root exits
}

// queued reads what a terminal holds, and fails where a read would wait.
type queued struct{ *device }

func (q queued) Read(p []byte) (n int, err error) {
	err = control(q.host, func(fd int) error {
		n, err = unix.Read(fd, p)
		return err
	})
	if n <= 0 {
		return 0, errors.Join(io.EOF, err)
	}
	return n, nil
}

func control(file *os.File, f func(fd int) error) error {
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var failed error
	err = conn.Control(func(fd uintptr) { failed = f(int(fd)) })
	return errors.Join(err, failed)
}

func (d *device) write(p []byte) (int, error) {
	n, err := d.host.Write(p)
	if errors.Is(err, syscall.EIO) { // outside Linux, the root's exit revokes the terminal
		err = os.ErrClosed
	}
	return n, err
}

func (d *device) resize(size Size) error {
	return control(d.host, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: uint16(size.Rows), Col: uint16(size.Cols)})
	})
}

// finish ends the output after what has been written by now.
func (d *device) finish() { _ = d.host.SetDeadline(time.Unix(1, 0)) }

func (d *device) close() { _, _ = d.host.Close(), d.tree.Close() }
