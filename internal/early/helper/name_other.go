//go:build !unix

package helper

// Is reports false: only Unix has helper processes.
func Is(int) bool { return false }
