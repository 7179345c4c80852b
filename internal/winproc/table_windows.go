package winproc

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// An ID tells a process from earlier and later owners of its pid.
type ID struct {
	Pid     int
	Created int64 // in Ticks since 1601
}

// An Entry is one row of the process table.
type Entry struct {
	ID
	// Parent is the pid that the creator had. Windows never updates it, so it
	// may since have passed to another process.
	Parent   int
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

// Environ reads a process's present environment from its memory. That can fail
// while the process is starting or exiting. Only a refusal to open it, which is
// lasting, matches [os.ErrPermission].
func Environ(id ID) ([]string, error) {
	p, err := OpenID(id) // keeps the pid from passing on
	if err != nil {
		return nil, err
	}
	defer p.Close()
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ, false, uint32(id.Pid))
	if err != nil {
		return nil, os.NewSyscallError("OpenProcess", err)
	}
	defer closeHandle(h)

	address, err := readParameter(h, unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.Environment))
	if err != nil {
		return nil, err
	}
	return readEnvironment(h, address)
}

// readParameter reads the word at an offset in a process's RTL_USER_PROCESS_PARAMETERS.
func readParameter(h windows.Handle, offset uintptr) (uintptr, error) {
	// PROCESS_BASIC_INFORMATION, without x/sys's Go pointer to foreign memory.
	var basic struct {
		_, peb uintptr
		_      [4]uintptr
	}
	err := windows.NtQueryInformationProcess(h, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil)
	if err != nil {
		return 0, os.NewSyscallError("NtQueryInformationProcess", err)
	}
	address := basic.peb
	for _, field := range []uintptr{unsafe.Offsetof(windows.PEB{}.ProcessParameters), offset} {
		if err := readMemory(h, address+field, unsafe.Pointer(&address), unsafe.Sizeof(address)); err != nil {
			return 0, err
		}
	}
	return address, nil
}

// readEnvironment reads a page at a time, because the page after the block's
// end may not be mapped.
func readEnvironment(h windows.Handle, address uintptr) ([]string, error) {
	const pageSize, mostPages = 4096, 4096
	var (
		page  [pageSize / 2]uint16
		entry []uint16
		env   []string
	)
	for range mostPages {
		size := pageSize - address%pageSize
		if err := readMemory(h, address, unsafe.Pointer(&page), size); err != nil {
			return nil, err
		}
		for _, unit := range page[:size/2] {
			switch {
			case unit != 0:
				entry = append(entry, unit)
			case len(entry) == 0:
				return env, nil
			default:
				env, entry = append(env, syscall.UTF16ToString(entry)), entry[:0]
			}
		}
		address += size
	}
	return env, nil
}

var errUnreadable = errors.New("the process's memory cannot be read")

func readMemory(h windows.Handle, address uintptr, into unsafe.Pointer, size uintptr) error {
	if windows.ReadProcessMemory(h, address, (*byte)(into), size, nil) != nil {
		return errUnreadable // the cause can be "access denied" even if it will pass
	}
	return nil
}
