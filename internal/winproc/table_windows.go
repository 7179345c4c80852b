package winproc

import (
	"errors"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// An ID tells a process from earlier and later owners of its pid.
type ID struct {
	Pid     int
	Created int64 // in Ticks since 1601
}

// Started returns when the process was created, or the zero time.
func (id ID) Started() time.Time {
	if id.Created == 0 {
		return time.Time{}
	}
	created := windows.Filetime{HighDateTime: uint32(id.Created >> 32), LowDateTime: uint32(id.Created)}
	return time.Unix(0, created.Nanoseconds())
}

// An Entry is one row of the process table.
type Entry struct {
	ID
	// Parent is the pid that the creator had. Windows never updates it, so it
	// may since have passed to another process.
	Parent   int
	Name     string // of the program's file
	CPU      time.Duration
	Resident int64 // bytes
}

// tableSize is the size in bytes that the table last had.
var tableSize atomic.Uint32

// Snapshot lists the living processes with one system call.
func Snapshot() ([]Entry, error) {
	const headroom = 64 << 10
	for size := tableSize.Load(); ; {
		buffer := make([]uint64, (size+headroom)/8) // the rows need this alignment
		table := unsafe.Pointer(&buffer[0])
		err := windows.NtQuerySystemInformation(windows.SystemProcessInformation, table, uint32(8*len(buffer)), &size)
		switch {
		case err == nil:
			tableSize.Store(size)
			return entries(table), nil
		case !errors.Is(err, windows.STATUS_INFO_LENGTH_MISMATCH):
			return nil, os.NewSyscallError("NtQuerySystemInformation", err)
		}
		size = max(size, uint32(8*len(buffer)))
	}
}

func entries(next unsafe.Pointer) (list []Entry) {
	for {
		row := (*windows.SYSTEM_PROCESS_INFORMATION)(next)
		if row.NumberOfThreads > 0 {
			list = append(list, Entry{
				ID:       ID{Pid: int(row.UniqueProcessID), Created: row.CreateTime},
				Parent:   int(row.InheritedFromUniqueProcessID),
				Name:     row.ImageName.String(),
				CPU:      time.Duration(row.UserTime+row.KernelTime) * Tick,
				Resident: int64(row.WorkingSetSize),
			})
		}
		if row.NextEntryOffset == 0 {
			return list
		}
		next = unsafe.Add(next, row.NextEntryOffset)
	}
}

// OpenID is [Open] for one particular process.
func OpenID(id ID) (*Process, error) {
	p, err := Open(id.Pid)
	if err != nil {
		return nil, err
	}
	found, err := p.ID()
	if err == nil && found != id {
		err = os.ErrProcessDone
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}
