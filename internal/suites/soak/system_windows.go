package main

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// countDescriptors counts the handles of files, pipes, processes and jobs. It
// tries each value, because Wine's GetProcessHandleCount gives 0, and because the
// runtime's own handles grow with its threads. A leak fills low values first.
func countDescriptors() (n int) {
	const highest = 1 << 12
	for handle := windows.Handle(4); handle < highest; handle += 4 {
		kind, _ := windows.GetFileType(handle)
		pid, _ := windows.GetProcessId(handle)
		if kind != windows.FILE_TYPE_UNKNOWN || pid != 0 || isJob(handle) {
			n++
		}
	}
	return n
}

func isJob(handle windows.Handle) bool {
	var accounting [6]int64 // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
	return windows.QueryInformationJobObject(handle, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil) == nil
}

// detached makes a command of package exec outlive its host.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
}
