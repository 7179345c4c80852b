//go:build unix && (!linux || imitatemacos)

package proctable

import (
	"slices"
	"syscall"
)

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
	read := t.read
	if t.stringsSize != nil {
		read = t.readAtOnce
	}
	for range execPauses {
		var err error
		switch *buf, err = read(where.name(int32(pid)), *buf); {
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

// readAtOnce is read for a value that a short buffer would silently cut.
func (t *sysctlTable) readAtOnce(name []int32, buf []byte) ([]byte, error) {
	var limit [4]byte
	if _, err := t.sysctl(t.stringsSize, limit[:]); err != nil {
		return buf[:0], err
	}
	size := int(nativeEndian[uint32](limit[:]))
	buf = slices.Grow(buf[:0], size)[:size]
	n, err := t.sysctl(name, buf)
	if err != nil {
		return buf[:0], err
	}
	return buf[:min(n, size)], nil
}

// read returns a value of any length, in buf's memory if it fits.
func (t *sysctlTable) read(name []int32, buf []byte) ([]byte, error) {
	for attempt := range sysctlAttempts {
		n, err := t.sysctl(name, nil)
		if err != nil || n == 0 {
			return buf[:0], err
		}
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
