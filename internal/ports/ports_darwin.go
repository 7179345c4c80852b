package ports

import (
	"os"
	"syscall"
	"unsafe"
)

func on(port uint16) ([]Listener, error) { return procInfo(kernel).on(port) }
func of(pids []int) ([]Listener, error)  { return procInfo(kernel).of(pids) }

func kernel(call, pid, flavor, arg int, buf []byte) (int, error) {
	n, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, uintptr(call), uintptr(pid), uintptr(flavor), uintptr(arg),
		uintptr(unsafe.Pointer(unsafe.SliceData(buf))), uintptr(len(buf)))
	if errno != 0 {
		return 0, os.NewSyscallError("proc_info", errno)
	}
	return int(n), nil
}
