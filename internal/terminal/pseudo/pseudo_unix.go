//go:build unix

// Package pseudo opens pseudo-terminals. It is apart from package terminal, whose importers must
// not link a library for that.
package pseudo

import (
	"cmp"
	"errors"
	"os"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/terminal"
)

// Open returns the two ends of a new terminal. The host's has deadlines.
func Open(rows, cols int) (host, tree *os.File, err error) {
	blocking, tree, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
		host = os.NewFile(uintptr(fd), blocking.Name())
	}
	if err = cmp.Or(err, Resize(host, rows, cols)); err != nil {
		_, _ = host.Close(), tree.Close()
		return nil, nil, err
	}
	return host, tree, nil
}

// OpenPlain is Open for a terminal that only carries output, and adds no CR to it.
func OpenPlain(rows, cols int) (host, tree *os.File, err error) {
	if host, tree, err = Open(rows, cols); err == nil {
		_ = Control(tree, terminal.LeaveOutput) // its reader must allow for a program that undoes this
	}
	return host, tree, err
}

// Resize sets the size of the terminal whose end is f.
func Resize(f *os.File, rows, cols int) error {
	return Control(f, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: uint16(rows), Col: uint16(cols)})
	})
}

// Control calls use with f's descriptor, unless f is closed.
func Control(f *os.File, use func(fd int) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var failed error
	err = conn.Control(func(fd uintptr) { failed = use(int(fd)) })
	return errors.Join(err, failed)
}
