//go:build amd64 || arm64

package signals

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// action is the kernel's struct sigaction.
type action struct {
	handler  uintptr
	flags    uint64
	restorer uintptr
	mask     uint64
}

const (
	handlerDefault = 0 // SIG_DFL
	handlerIgnore  = 1 // SIG_IGN
)

// swapAction sets sig's action, unless next is nil, and returns the old one.
func swapAction(sig unix.Signal, next *action) (old action) {
	// The call fails only for a bad signal number.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&old)), unsafe.Sizeof(old.mask), 0, 0)
	return old
}

// Reset gives a caught signal its default action back.
func Reset(sig unix.Signal) { swapAction(sig, &action{handler: handlerDefault}) }

// Ignored reports whether this process ignores sig.
func Ignored(sig unix.Signal) bool { return swapAction(sig, nil).handler == handlerIgnore }

// StopSelf stops this process as sig would have if it were not caught, and
// returns when the process continues.
func StopSelf(sig unix.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	caught := swapAction(sig, &action{handler: handlerDefault})
	defer swapAction(sig, &caught)
	// A signal to this very thread takes effect before the call returns.
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
}
