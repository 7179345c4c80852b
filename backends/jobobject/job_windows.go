package jobobject

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/winproc"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A job owns the only handle to a job object. Its methods are safe for
// concurrent use, and after close they return [os.ErrClosed].
type job struct {
	mu     sync.RWMutex
	handle windows.Handle // 0 once closed

	terminated atomic.Bool
}

// newJob makes a job that has no name and is not inherited, so that no other
// process can keep it open after the host's death.
func newJob() (*job, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, os.NewSyscallError("CreateJobObject", err)
	}
	return &job{handle: handle}, nil
}

// use keeps the handle open while f runs.
func (j *job) use(f func(windows.Handle) error) error {
	j.mu.RLock()
	defer j.mu.RUnlock()
	if j.handle == 0 {
		return os.ErrClosed
	}
	return f(j.handle)
}

func (j *job) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.handle != 0 {
		_ = windows.CloseHandle(j.handle)
		j.handle = 0
	}
}

// terminate kills every process in the job and in the jobs nested in it.
func (j *job) terminate() error {
	j.terminated.Store(true)
	return unlessClosed(j.use(func(h windows.Handle) error {
		return os.NewSyscallError("TerminateJobObject", windows.TerminateJobObject(h, winproc.KilledCode))
	}))
}

func unlessClosed(err error) error {
	if errors.Is(err, os.ErrClosed) {
		return nil
	}
	return err
}

// pids lists the job's processes. A closed job has none.
func (j *job) pids() ([]int, error) {
	// JOBOBJECT_BASIC_PROCESS_ID_LIST: two counts, then an array of ids.
	type counts struct{ assigned, listed uint32 }
	const word = unsafe.Sizeof(uintptr(0))
	const header = unsafe.Sizeof(counts{}) / word

	for room := uintptr(32); ; room *= 4 {
		list := make([]uintptr, header+room)
		err := j.query(windows.JobObjectBasicProcessIdList, unsafe.Pointer(&list[0]), uintptr(len(list))*word)
		listed := uintptr((*counts)(unsafe.Pointer(&list[0])).listed)
		if errors.Is(err, windows.ERROR_MORE_DATA) || listed == room {
			continue
		}
		if err != nil {
			return nil, unlessClosed(err)
		}
		pids := make([]int, listed)
		for i := range pids {
			pids[i] = int(list[header:][i])
		}
		return pids, nil
	}
}

// accounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type accounting struct {
	userTime, kernelTime int64
	_                    [2]int64
	_, everHeld, _, _    uint32 // the second counts processes
}

func (j *job) usage() (driver.Usage, error) {
	times, timesErr := get[accounting](j, windows.JobObjectBasicAccountingInformation)
	limits, limitsErr := get[extendedLimits](j, windows.JobObjectExtendedLimitInformation)
	if err := errors.Join(timesErr, limitsErr); err != nil {
		return driver.Usage{}, err
	}
	return usageOf(times, limits.PeakJobMemoryUsed), nil
}

func usageOf(times accounting, peakMemory uintptr) driver.Usage {
	if peakMemory == 0 {
		// Every process needs memory, so nothing was counted. Wine answers so.
		return driver.Usage{}
	}
	return driver.Usage{
		CPUTime:        time.Duration(times.userTime+times.kernelTime) * winproc.Tick,
		CPUCoverage:    driver.CoverageComplete,
		PeakMemory:     int64(peakMemory),
		MemoryCoverage: driver.CoverageComplete,
	}
}

// get reads the information of a class whose structure is T.
func get[T any](j *job, class int32) (T, error) {
	var info T
	err := j.query(class, unsafe.Pointer(&info), unsafe.Sizeof(info))
	return info, err
}

// set writes the information of a class whose structure is T.
func set[T any](j *job, class uint32, info T) error {
	return j.withPinned(unsafe.Pointer(&info), func(h windows.Handle, address uintptr) error {
		_, err := windows.SetInformationJobObject(h, class, address, uint32(unsafe.Sizeof(info)))
		return os.NewSyscallError("SetInformationJobObject", err)
	})
}

func (j *job) query(class int32, info unsafe.Pointer, size uintptr) error {
	return j.withPinned(info, func(h windows.Handle, address uintptr) error {
		return os.NewSyscallError("QueryInformationJobObject", windows.QueryInformationJobObject(h, class, address, uint32(size), nil))
	})
}

// withPinned keeps info off the stack, which may move, because x/sys takes its
// address as a plain number.
func (j *job) withPinned(info unsafe.Pointer, call func(h windows.Handle, address uintptr) error) error {
	var pinner runtime.Pinner
	pinner.Pin(info)
	defer pinner.Unpin()
	return j.use(func(h windows.Handle) error { return call(h, uintptr(info)) })
}
