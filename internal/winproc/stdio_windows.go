package winproc

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// CopyStdio duplicates another process's stdin and stdout into ours. The caller
// closes them. One that the process lacks is 0.
func CopyStdio(pid int) (stdin, stdout windows.Handle, err error) {
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ|windows.PROCESS_DUP_HANDLE, false, uint32(pid))
	if err != nil {
		return 0, 0, os.NewSyscallError("OpenProcess", err)
	}
	defer closeHandle(h)
	duplicate := func(field uintptr) (ours windows.Handle) {
		if theirs, readErr := readParameter[uintptr](h, field); readErr == nil {
			_ = windows.DuplicateHandle(h, windows.Handle(theirs), windows.CurrentProcess(), &ours, 0, false, windows.DUPLICATE_SAME_ACCESS)
		}
		return ours
	}
	var parameters windows.RTL_USER_PROCESS_PARAMETERS
	return duplicate(unsafe.Offsetof(parameters.StandardInput)), duplicate(unsafe.Offsetof(parameters.StandardOutput)), nil
}
