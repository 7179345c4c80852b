//go:build unix && !linux

package proctable

import "syscall"

// Check returns why the table cannot be used, or nil.
func Check() error {
	_, err := lookup(syscall.Getpid())
	return err
}

// fewSince is false: sysctl cannot select processes by age.
func fewSince(ID) bool { return false }
