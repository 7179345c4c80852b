//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package exec

import (
	"os"
	"syscall"
)

// With no backend, every command outlives its host.

func leavesSession(*syscall.SysProcAttr) bool { return false }
func isTerminal(*os.File) bool                { return false }
func isPipe(*os.File) bool                    { return false }
