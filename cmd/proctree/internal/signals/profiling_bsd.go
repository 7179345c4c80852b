//go:build darwin || freebsd

package signals

import (
	"syscall"
	"unsafe"
)

// resetProfiling gives SIGPROF its default action back. Go keeps that signal for
// its profiler, and would discard it.
func resetProfiling() {
	var action [8]uint64 // zeros are SIG_DFL in any layout of struct sigaction
	_, _, _ = syscall.RawSyscall(syscall.SYS_SIGACTION, uintptr(syscall.SIGPROF), uintptr(unsafe.Pointer(&action)), 0)
}
