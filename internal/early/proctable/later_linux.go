//go:build !imitatemacos

package proctable

import (
	"sync"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// fewForks is too few for the pids to come round: half of the kernel's least default.
const fewForks = 1 << 14

// FromNow returns an ID that is no younger than any process to come, and a table that may leave
// out all older ones. Its scans then cost nothing for what ran already.
func FromNow() (Table, ID, error) {
	next := ID{Pid: lastPid() + 1, Start: int64(Now())}
	if next.Pid == 1 { // the last is not known, so neither is the order within this tick
		return System, ID{Start: next.Start + 1}, nil
	}
	return later{System, next, forkCount(false)}, next, nil
}

type later struct {
	Table
	next  ID
	forks int64 // counted no later than that
}

func (l later) Scan(q Query) (Snapshot, error) {
	if q.Since.Pid != 0 || l.mayHaveComeRound() {
		return l.Table.Scan(q)
	}
	q.Since = l.next
	return scanProbing(q, fewForks)
}

func (l later) mayHaveComeRound() bool {
	if Age(l.next) <= maxProbeAge {
		return false
	}
	forks := forkCount(true)
	return l.forks == 0 || forks == 0 || forks-l.forks >= fewForks
}

var forksSeen struct {
	sync.Mutex
	count int64
}

// forkCount returns the number of forks since boot, as it was last read, or 0. Reading
// it is slow on a machine with many processors.
func forkCount(fresh bool) int64 {
	forksSeen.Lock()
	defer forksSeen.Unlock()
	if fresh || forksSeen.count == 0 {
		text, _ := rawfile.Read("/proc/stat", nil)
		forksSeen.count = number(split(text, '\n'), "processes")
	}
	return forksSeen.count
}
