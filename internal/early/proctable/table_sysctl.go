//go:build unix && (!linux || imitatemacos)

package proctable

import (
	"sync"
	"syscall"
	"time"
)

var kernelTable = sync.OnceValue(func() *sysctlTable {
	t := newKernelTable()
	t.pageSize, t.pause = syscall.Getpagesize(), func() { time.Sleep(time.Millisecond) }
	if t.xnu != nil {
		t.xnu.check(ownCPU)
	}
	return t
})

type native struct{}

var wholeTable = sharedScanner{scan: func(q Query) (Snapshot, error) { return kernelTable().scan(q) }}

func (native) Scan(q Query) (Snapshot, error)         { return wholeTable.Scan(q) }
func (native) Lookup(pid int) (Entry, error)          { return kernelTable().lookup(pid) }
func (native) Signal(id ID, sig syscall.Signal) error { return kernelTable().signal(id, sig) }

func (native) SignalGroup(group int, sig syscall.Signal) error {
	return kernelTable().signalGroup(group, sig)
}

// Whole reports whether a scan lists every process, or only a Query's Roots and
// their groups. It fails if not even those can be listed.
func Whole() (bool, error) { return kernelTable().whole() }

// OpenNotices returns nil where notices cannot be had, or are of no use for want
// of a Lineage.
func OpenNotices() Notices {
	if x := kernelTable().xnu; x != nil && x.lineage {
		if notices, err := x.openNotices(); err == nil {
			return notices
		}
	}
	return nil
}

// Children lists a process's children, where there are Notices.
func Children(pid int) []int { return kernelTable().xnu.children(pid) }

// FromNow returns the table, and an ID that lies between its processes and those to come.
func FromNow() (Table, ID, error) {
	var next ID
	snapshot, err := System.Scan(Query{Roots: []ID{{Start: 1<<63 - 1}}}) // so that it reads no details
	for _, e := range snapshot.Entries {
		next.Start = max(next.Start, e.Start+1)
	}
	return System, next, err
}
