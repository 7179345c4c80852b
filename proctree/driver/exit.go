//go:build !plan9

package driver

import "syscall"

// Exit is how a root ended. The zero value is success.
type Exit struct {
	Code    int            // the exit code; -1 after a signal or when Unknown
	Signal  syscall.Signal // the signal that ended the root, or 0
	Unknown bool           // the status was lost, as when the host reaps every child itself
}
