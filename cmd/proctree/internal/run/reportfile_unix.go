//go:build unix

package run

import "os"

// createPrivate makes a new file that only its user can open.
func createPrivate(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}
