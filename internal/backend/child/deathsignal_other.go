//go:build darwin || netbsd || openbsd

package child

import "syscall"

// DeathSignal returns 0: these systems send no signal at a parent's death.
func DeathSignal(*syscall.SysProcAttr) syscall.Signal { return 0 }
