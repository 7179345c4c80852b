//go:build !imitatemacos

package attached

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// setStamp uses the limit on file locks, which Linux keeps, hands down and has not
// enforced since 2.4.25.
func (system) setStamp(pid int, value uint64) error {
	return unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: value, Max: unix.RLIM_INFINITY}, nil)
}

func (system) stampOf(pid int) uint64 {
	var limit unix.Rlimit
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) // a failure leaves 0
	return limit.Cur
}

// awaitExit costs a fraction of a read of /proc.
func (system) awaitExit(pid int, limit time.Duration) (bool, error) {
	pidfd, err := proctable.OpenPidfd(pid)
	if proctable.Gone(err) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer pidfd.Close()
	return pidfd.Readable(limit), nil
}
