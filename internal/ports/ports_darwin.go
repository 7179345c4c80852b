package ports

import (
	"os"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

func on(port uint16) ([]socket, error) { return procInfo(kernel).on(port) }
func of(pids []int) ([]socket, error)  { return procInfo(kernel).of(pids) }

func kernel(call, pid, flavor, arg int, buf []byte) (int, error) {
	n, err := proctable.ProcInfo(call, pid, flavor, uintptr(arg), buf)
	return n, os.NewSyscallError("proc_info", err)
}
