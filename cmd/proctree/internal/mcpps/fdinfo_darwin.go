package mcpps

import (
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// fdInfo fills record, or fails if the kernel's has another size.
func fdInfo(pid, fd, flavor int, record []byte) error {
	const call = 3 // PROC_INFO_CALL_PIDFDINFO
	n, err := proctable.ProcInfo(call, pid, flavor, uintptr(fd), record)
	if err == nil && n != len(record) {
		return syscall.EINVAL
	}
	return err
}
