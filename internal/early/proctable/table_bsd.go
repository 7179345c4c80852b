//go:build darwin || freebsd || netbsd || openbsd

package proctable

import (
	"runtime"
	"syscall"
	"unsafe"
)

func scan(q Query) (Snapshot, error) {
	snapshot, err := kernelTable().scan(q)
	for i := range snapshot.Entries {
		addSession(&snapshot.Entries[i])
	}
	return snapshot, err
}

func lookup(pid int) (Entry, error) {
	e, err := kernelTable().lookup(pid)
	if err == nil {
		addSession(&e)
	}
	return e, err
}

// signal has no handle to go through, so a process that ends between the check
// and the kill could in principle hand its pid to a stranger.
func signal(id ID, sig syscall.Signal) error {
	e, err := kernelTable().lookup(id.Pid)
	if err != nil {
		return err
	}
	if e.ID != id {
		return syscall.ESRCH
	}
	return syscall.Kill(id.Pid, sig)
}

// Describe returns pid's arguments and its start, in microseconds since 1970.
// Each is zero if it cannot be read.
func Describe(pid int) (args []string, started int64) { return kernelTable().describe(pid) }

// addSession supplies what macOS's records lack.
func addSession(e *Entry) {
	if runtime.GOOS != "darwin" || e.Pid == 0 { // getsid(0) is the caller's
		return
	}
	if session, err := syscall.Getsid(e.Pid); err == nil {
		e.Session = session
	}
}

func kernelTable() *sysctlTable {
	t := &sysctlTable{pageSize: syscall.Getpagesize(), sysctl: sysctl, pause: pauseMillisecond}
	switch runtime.GOOS {
	case "darwin":
		t.sysctlDialect = darwinDialect()
	case "freebsd":
		t.sysctlDialect = freebsdDialect()
	case "netbsd":
		t.sysctlDialect = netbsdDialect()
	case "openbsd":
		t.sysctlDialect = openbsdDialect()
	}
	return t
}

func sysctl(name []int32, buf []byte) (int, error) {
	n := uintptr(len(buf))
	err := syscallSysctl(name, unsafe.SliceData(buf), &n, nil, 0)
	return int(n), err
}

// Package syscall promises to keep this function for linknames. It goes through
// libc on macOS and OpenBSD, as those systems require.
//
//go:linkname syscallSysctl syscall.sysctl
func syscallSysctl(mib []int32, old *byte, oldLen *uintptr, replacement *byte, replacementLen uintptr) error

func pauseMillisecond() {
	_ = syscall.Select(0, nil, nil, nil, &syscall.Timeval{Usec: 1000}) // a shorter pause does no harm
}
