//go:build darwin || freebsd || netbsd || openbsd

package proctable

import (
	"runtime"
	"syscall"
	"unsafe"
)

func newKernelTable() *sysctlTable {
	t := &sysctlTable{sysctl: sysctl, kill: syscall.Kill, xnu: newXNU()}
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

// Package syscall promises to keep this function for linknames (linkname_bsd.go).
// It goes through libc on macOS and OpenBSD, as those systems require.
//
//go:linkname syscallSysctl syscall.sysctl
func syscallSysctl(mib []int32, old *byte, oldLen *uintptr, replacement *byte, replacementLen uintptr) error
