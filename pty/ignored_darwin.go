package pty

import "golang.org/x/sys/unix"

func ignoredBy(pid int) signalSet {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return signalSet(info.Proc.P_sigignore)
}
