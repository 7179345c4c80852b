package helperctl

import (
	"os"
	"runtime"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

func executable() (string, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(helper.Executable, &stat); err != nil {
		return "", os.NewSyscallError("stat "+helper.Executable, err)
	}
	return helper.Executable, checkMode(&stat)
}

func inExecutable() bool {
	pc, _, _, _ := runtime.Caller(0)
	return proctable.InExecutable(pc)
}

// GuardFiles returns the descriptors for a guard. It closes inherited ones itself.
func GuardFiles() []uintptr {
	output := helper.Closed
	if _, err := os.Stat(os.DevNull); err != nil {
		output = helper.Socket // the runtime dies if it cannot open that in a closed one's place
	}
	return []uintptr{helper.Socket, output, output}
}
