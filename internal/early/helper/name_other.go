//go:build !unix

package helper

// IsName reports false: only Unix has helper processes.
func IsName(string) bool { return false }
