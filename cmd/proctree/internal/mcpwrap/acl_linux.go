package mcpwrap

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// largest is the most that Linux keeps in an extended attribute, or in a list of them.
const largest = 64 << 10

// copyAttributes copies the user's own extended attributes and SELinux's label, as
// far as it may. Others, such as signatures, are of the old content.
func copyAttributes(f *os.File, model string) {
	buf := make([]byte, largest)
	n, _ := unix.Listxattr(model, buf)
	for name := range strings.SplitSeq(string(buf[:max(n, 0)]), "\x00") {
		if !strings.HasPrefix(name, "user.") && name != "security.selinux" {
			continue
		}
		if n, err := unix.Getxattr(model, name, buf); err == nil {
			_ = unix.Fsetxattr(int(f.Fd()), name, buf[:n], 0)
		}
	}
}

// copyACL also takes away a list that f inherited from its directory.
func copyACL(f *os.File, model string) error {
	const attribute = "system.posix_acl_access"
	list := make([]byte, largest)
	n, err := unix.Getxattr(model, attribute, list)
	switch err {
	case nil:
		err = unix.Fsetxattr(int(f.Fd()), attribute, list[:n], 0)
	case unix.ENODATA:
		err = unix.Fremovexattr(int(f.Fd()), attribute)
	}
	if err == unix.ENODATA || err == unix.ENOTSUP {
		return nil
	}
	return err
}
