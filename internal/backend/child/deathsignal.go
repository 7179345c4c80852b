//go:build linux || freebsd

package child

import "syscall"

// DeathSignal returns the signal that attr asks for at the parent's death, or 0.
func DeathSignal(attr *syscall.SysProcAttr) syscall.Signal { return attr.Pdeathsig }
