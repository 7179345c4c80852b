//go:build freebsd || netbsd

package child

import (
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

// pollExit reports whether our child pid has exited, and leaves it unreaped.
// Package os relies on the same of wait6, in wait_wait6.go and wait6_netbsd.go.
func pollExit(pid int) (s status, exited bool) {
	var (
		pPid  uintptr // P_PID
		ws    syscall.WaitStatus
		usage [2]syscall.Rusage // its own, and its children's
	)
	if runtime.GOOS == "netbsd" {
		pPid = 1
	}
	waited, _, errno := syscall.Syscall6(syscall.SYS_WAIT6, pPid, uintptr(pid), uintptr(unsafe.Pointer(&ws)),
		syscall.WEXITED|syscall.WNOWAIT|syscall.WNOHANG, uintptr(unsafe.Pointer(&usage)), 0)
	switch {
	case errno == syscall.EINTR:
		return pollExit(pid)
	case errno != 0:
		return reapedElsewhere, true
	case int(waited) != pid, !ws.Exited() && !ws.Signaled():
		return status{}, false
	}
	s.exit = ExitOf(ws)
	for _, u := range usage {
		s.cpu += time.Duration(u.Utime.Nano() + u.Stime.Nano())
		s.maxResident = max(s.maxResident, int64(u.Maxrss)<<10)
	}
	return s, true
}
