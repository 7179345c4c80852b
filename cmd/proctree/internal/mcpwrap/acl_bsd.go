//go:build unix && !linux

package mcpwrap

import "os"

// copyACL has no way to the lists of these systems without cgo.
func copyACL(*os.File, string) error { return nil }

func copyAttributes(*os.File, string) {}
