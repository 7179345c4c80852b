//go:build !plan9

package exec

import "syscall"

const nullSignal = syscall.Signal(0)

var errNoChild error = syscall.ECHILD
