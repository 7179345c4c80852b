package mcpwrap

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func links(f *os.File, _ fs.FileInfo) int {
	var info windows.ByHandleFileInformation
	_ = windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info) // not every file system counts them
	return int(info.NumberOfLinks)
}

// copyAccess gives f the owner and the access control list of the file at model.
func copyAccess(f *os.File, model string, _ fs.FileInfo) error {
	const parts = windows.OWNER_SECURITY_INFORMATION | windows.DACL_SECURITY_INFORMATION
	want, err := windows.GetNamedSecurityInfo(model, windows.SE_FILE_OBJECT, parts)
	if err != nil {
		return fmt.Errorf("its permissions cannot be read: %w", err)
	}
	have, err := windows.GetNamedSecurityInfo(f.Name(), windows.SE_FILE_OBJECT, parts)
	if err == nil && have.String() == want.String() {
		return nil // both inherit from the folder
	}
	// A descriptor that the system made is well formed.
	owner, _, _ := want.Owner()
	list, _, _ := want.DACL()
	control, _, _ := want.Control()
	var inheritance windows.SECURITY_INFORMATION = windows.UNPROTECTED_DACL_SECURITY_INFORMATION
	if control&windows.SE_DACL_PROTECTED != 0 {
		inheritance = windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	if err := windows.SetNamedSecurityInfo(f.Name(), windows.SE_FILE_OBJECT, parts|inheritance, owner, nil, list, nil); err != nil {
		return fmt.Errorf("its owner and permissions cannot be kept: %w", err)
	}
	return nil
}

func rootsHomeInstead(string) string { return "" }
