//go:build !imitatemacos

package attached

import (
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

func (system) setStamp(pid int, value uint64) error {
	return proctable.PutStamp(pid, proctable.Stamp(value))
}
func (system) stampOf(pid int) uint64 { return uint64(proctable.StampOf(pid)) }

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
