package proctable

import "syscall"

// ChildStatus reports whether the caller's child pid has exited, and how. It
// stands in for waitid, which Go cannot call on OpenBSD, where wait4 refuses
// WNOWAIT. FILL_KPROC in <sys/sysctl.h> puts a zombie's wait status in its record.
func ChildStatus(pid int) (status syscall.WaitStatus, exited bool, err error) {
	t := kernelTable()
	record, err := t.record(pid)
	if err != nil {
		return 0, false, err
	}
	e := t.layout.entry(record, 0, t.pageSize)
	if e.Parent != syscall.Getpid() {
		return 0, false, syscall.ECHILD
	}
	return syscall.WaitStatus(t.layout.waitStatus.number(record)), e.Dead, nil
}
