//go:build darwin || freebsd || linux || netbsd || openbsd

package terminal

import (
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Terminal is this process's controlling terminal. A nil *Terminal is none: it
// answers every question with false, and does nothing.
type Terminal struct{ fd int }

// Open returns the controlling terminal, or nil.
func Open() *Terminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return &Terminal{fd}
}

// Present reports whether there was a controlling terminal when it was first asked.
var Present = sync.OnceValue(func() bool {
	t := Open()
	defer t.Close()
	return t != nil
})

// Close releases t's descriptor.
func (t *Terminal) Close() {
	if t != nil {
		_ = unix.Close(t.fd)
	}
}

// holder returns the foreground process group, or -1.
func (t *Terminal) holder() int {
	if t == nil {
		return -1
	}
	group, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	if err != nil {
		return -1
	}
	return group
}

// Foreground reports whether our own process group holds the terminal.
func (t *Terminal) Foreground() bool { return t != nil && t.holder() == syscall.Getpgrp() }

// takeBack makes our own group the holder.
func (t *Terminal) takeBack() {
	// A background process that asks for the terminal is stopped unless it
	// blocks SIGTTOU, which Go cannot do portably. But a forked child asks
	// with all signals blocked; its exec then fails, and ForkExec reaps it.
	attr := &syscall.SysProcAttr{Foreground: true, Pgid: syscall.Getpgrp(), Ctty: t.fd}
	_, _ = syscall.ForkExec("", []string{""}, &syscall.ProcAttr{Sys: attr})
}

// Interactive reports whether a program in our job is reading the terminal key
// by key, as an editor or a REPL's prompt does.
func (t *Terminal) Interactive() bool {
	modes := t.modes()
	return modes != nil && modes.Lflag&unix.ICANON == 0 && t.Foreground()
}

// StopsWriters reports whether writing from the background raises SIGTTOU.
func (t *Terminal) StopsWriters() bool {
	modes := t.modes()
	return modes != nil && modes.Lflag&unix.TOSTOP != 0
}

// CouldSend reports whether the terminal is in a state to send our group sig.
func (t *Terminal) CouldSend(sig syscall.Signal) bool {
	modes := t.modes()
	switch {
	case modes == nil:
		return false
	case sig == unix.SIGTTIN || sig == unix.SIGTTOU:
		return !t.Foreground()
	case sig == unix.SIGWINCH:
		return t.Foreground()
	}
	return t.Foreground() && modes.Lflag&unix.ISIG != 0
}

// Size returns the window's size in characters, or zeros.
func (t *Terminal) Size() (rows, cols int) {
	if t == nil {
		return 0, 0
	}
	size, err := unix.IoctlGetWinsize(t.fd, unix.TIOCGWINSZ)
	if err != nil {
		return 0, 0
	}
	return int(size.Row), int(size.Col)
}

// PassKeys delivers each key as it is typed, with no echo and no signal, until
// restore is called. Output is left alone, so our own lines still end properly.
func (t *Terminal) PassKeys() (restore func()) {
	old := t.modes()
	if old == nil || !t.Foreground() {
		return func() {}
	}
	raw := *old
	raw.Iflag &^= unix.ICRNL | unix.INLCR | unix.IGNCR | unix.IXON | unix.ISTRIP
	raw.Lflag &^= unix.ICANON | unix.ECHO | unix.ECHONL | unix.ISIG | unix.IEXTEN
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	t.setModes(&raw)
	return func() {
		if t.Foreground() {
			t.setModes(old)
		}
	}
}

func (t *Terminal) modes() *unix.Termios {
	if t == nil {
		return nil
	}
	modes, err := unix.IoctlGetTermios(t.fd, getModes)
	if err != nil {
		return nil
	}
	return modes
}

// setModes fails only on a terminal that has hung up.
func (t *Terminal) setModes(modes *unix.Termios) { _ = unix.IoctlSetTermios(t.fd, setModes, modes) }

// LeaveOutput has the terminal fd pass output on as it is written.
func LeaveOutput(fd int) error {
	return changeModes(fd, func(m *unix.Termios) { m.Oflag &^= unix.OPOST })
}

// StopEcho keeps what is typed on the terminal fd out of its output.
func StopEcho(fd int) error { return changeModes(fd, func(m *unix.Termios) { m.Lflag &^= unix.ECHO }) }

func changeModes(fd int, change func(*unix.Termios)) error {
	modes, err := unix.IoctlGetTermios(fd, getModes)
	if err != nil {
		return err
	}
	change(modes)
	return unix.IoctlSetTermios(fd, setModes, modes)
}

// Is reports whether fd is a terminal.
func Is(fd uintptr) bool { return (&Terminal{int(fd)}).modes() != nil }

// ReadsLines reports whether fd is a terminal that gives its input by the line.
func ReadsLines(fd uintptr) bool {
	modes := (&Terminal{int(fd)}).modes()
	return modes != nil && modes.Lflag&unix.ICANON != 0
}
