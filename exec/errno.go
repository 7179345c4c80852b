//go:build !plan9

package exec

import "syscall"

var errNoChild error = syscall.ECHILD
