package mcpps

import (
	"syscall"
	"unsafe"
)

// fdInfo fills record, or fails if the kernel's has another size.
func fdInfo(pid, fd, flavor int, record []byte) error {
	const call = 3 // PROC_INFO_CALL_PIDFDINFO
	n, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, call, uintptr(pid), uintptr(flavor), uintptr(fd),
		uintptr(unsafe.Pointer(&record[0])), uintptr(len(record)))
	switch {
	case errno != 0:
		return errno
	case int(int32(n)) != len(record):
		return syscall.EINVAL
	}
	return nil
}
