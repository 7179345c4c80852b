//go:build unix

package proctable

import (
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
)

// A sysctlTable reads the process table of a real kernel or a test's.
type sysctlTable struct {
	sysctlDialect
	pageSize int

	// sysctl fills buf and returns the length used or, for a nil buf, needed.
	sysctl func(name []int32, buf []byte) (int, error)
	pause  func() // for about a millisecond
}

const (
	// sysctlAttempts bounds each retry of a read that raced with the system.
	sysctlAttempts = 8
	// execPauses bounds a wait for a process to finish its exec.
	execPauses = 20
)

// scan lists the table again until that shows no new process. No listing is
// atomic with the reading of markers, and a process that forked and exited in
// between would otherwise leave no living trace.
func (t *sysctlTable) scan(q Query) (Snapshot, error) {
	var (
		all  []Entry
		seen = map[int]bool{}
		buf  []byte
	)
	for range sysctlAttempts {
		listed, err := t.entries(func() ([]byte, error) { return t.read(t.all, nil) })
		if err != nil {
			return Snapshot{}, err
		}
		before := len(all)
		for _, e := range listed {
			if seen[e.Pid] {
				continue
			}
			seen[e.Pid] = true
			if lacksStart(e) {
				if again, err := t.lookup(e.Pid); err == nil {
					e = again
				}
			}
			if !e.Dead && q.NeedMarker != nil && q.NeedMarker(e) {
				e.Marker = marker.Find(t.readStrings(t.environment, e.Pid, &buf))
			}
			all = append(all, e)
		}
		if len(all) == before {
			break
		}
	}
	return Snapshot{Entries: all}, nil
}

// describe returns what it can read of pid's arguments and its start, in
// microseconds since 1970.
func (t *sysctlTable) describe(pid int) (args []string, started int64) {
	record, err := t.record(pid)
	if err != nil {
		return nil, 0
	}
	for block := t.readStrings(t.arguments, pid, new([]byte)); len(block) > 0; block = afterNUL(block) {
		args = append(args, kinfoField{0, len(block)}.text(block))
	}
	return args, t.layout.start.microseconds(record)
}

func (t *sysctlTable) lookup(pid int) (Entry, error) {
	for attempt := 1; ; attempt++ {
		entries, err := t.entries(func() ([]byte, error) { return t.record(pid) })
		if err != nil {
			return Entry{}, err
		}
		if !lacksStart(entries[0]) || attempt == execPauses {
			return entries[0], nil
		}
		t.pause()
	}
}

// lacksStart reports a passing state: NetBSD withholds the start during exec.
// Pid 0, the kernel, may have started at time 0.
func lacksStart(e Entry) bool { return e.Start == 0 && !e.Dead && e.Pid > 1 }

// record returns pid's whole record, or ESRCH.
func (t *sysctlTable) record(pid int) ([]byte, error) {
	if pid <= 0 || int(int32(pid)) != pid {
		return nil, syscall.ESRCH
	}
	buf := make([]byte, t.layout.size)
	switch n, err := t.sysctl(t.one(int32(pid)), buf); {
	case err != nil:
		return nil, err
	case n == 0: // only FreeBSD says ESRCH itself
		return nil, syscall.ESRCH
	case n != len(buf):
		return nil, syscall.ENOTSUP
	}
	return buf, nil
}

// entries decodes the records that fetch returns while the clock is not set.
func (t *sysctlTable) entries(fetch func() ([]byte, error)) ([]Entry, error) {
	for range sysctlAttempts {
		before, err := t.readBootTime()
		if err != nil {
			return nil, err
		}
		records, err := fetch()
		if err != nil {
			return nil, err
		}
		after, err := t.readBootTime()
		if err != nil {
			return nil, err
		}
		if before == after {
			return t.decode(records, before)
		}
	}
	return nil, syscall.EAGAIN
}

// decode returns ENOTSUP for records of a layout that we do not know.
func (t *sysctlTable) decode(records []byte, bootTime int64) ([]Entry, error) {
	l := t.layout
	if len(records)%l.size != 0 {
		return nil, syscall.ENOTSUP
	}
	entries := make([]Entry, 0, len(records)/l.size)
	for record := range slices.Chunk(records, l.size) {
		if l.structSize.size != 0 && l.structSize.number(record) != int64(l.size) {
			return nil, syscall.ENOTSUP
		}
		entries = append(entries, l.entry(record, bootTime, t.pageSize))
	}
	return entries, nil
}

// readBootTime returns microseconds, or 0 where start times do not include it.
func (t *sysctlTable) readBootTime() (int64, error) {
	if t.bootTime == nil {
		return 0, nil
	}
	timeval := make([]byte, 16)
	_, err := t.sysctl(t.bootTime, timeval)
	return kinfoTime{kinfoField{0, 8}, kinfoField{8, 8}}.microseconds(timeval), err
}

// readStrings returns pid's block, in *buf's memory, or nil if it cannot be read.
func (t *sysctlTable) readStrings(where sysctlStrings, pid int, buf *[]byte) []byte {
	for range execPauses {
		var err error
		switch *buf, err = t.read(where.name(int32(pid)), *buf); {
		case err == syscall.EBUSY, err == syscall.EAGAIN: // the BSDs refuse during exec
			t.pause()
		case err != nil:
			return nil
		case where.extract != nil:
			return where.extract(*buf)
		default:
			return *buf
		}
	}
	return nil
}

// read returns a value of any length, in buf's memory if it fits.
func (t *sysctlTable) read(name []int32, buf []byte) ([]byte, error) {
	for attempt := range sysctlAttempts {
		n, err := t.sysctl(name, nil)
		if err != nil || n == 0 {
			return buf[:0], err
		}
		// No slack at first: macOS refuses a buffer above ARG_MAX for an environment.
		n += n * attempt
		buf = slices.Grow(buf[:0], n)[:n]
		clear(buf) // OpenBSD may leave gaps, which must not show another process's marker
		switch n, err = t.sysctl(name, buf); err {
		case nil:
			return buf[:min(n, len(buf))], nil
		case syscall.ENOMEM: // it grew
		default:
			return buf[:0], err
		}
	}
	return buf[:0], syscall.ENOMEM
}
