package mcpwrap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/mcpfile"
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

// replaceProgram renames a file over a program that may be running. Windows lets such a
// program be renamed but not removed, so it is put aside, for a later call to remove.
func replaceProgram(from, to string) error {
	const suffix = ".old"
	for _, old := range mcpfile.Glob(filepath.Dir(to), "*"+suffix) {
		_ = os.Remove(old)
	}
	if err := os.Rename(from, to); err == nil || !exists(to) {
		return err
	}
	if err := os.Rename(to, from+suffix); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return errors.Join(err, os.Rename(from+suffix, to))
	}
	return nil
}
