//go:build unix && (!linux || imitatemacos)

package proctable

import (
	"slices"
	"syscall"
)

// A ProcInfo is macOS's system call proc_info. It returns how many bytes it wrote or, with
// an empty buffer, how many a list may need. It is a value so that what reads its answers
// can be tested on Linux too.
type ProcInfo func(call, pid, flavor int, arg uintptr, buf []byte) (int, error)

// Pids lists every process.
func (call ProcInfo) Pids() (pids []int, err error) {
	const pidSize = 4
	list, err := call.list(callListPids, listAll, 0, pidSize) // this call takes its flavor in the pid's place
	for pid := range slices.Chunk(list, pidSize) {
		pids = append(pids, int(nativeEndian[uint32](pid)))
	}
	return pids, err
}

// Descriptors lists those of pid's descriptors that have a PROX_FDTYPE.
func (call ProcInfo) Descriptors(pid int, fdType uint32) (fds []int, err error) {
	const entrySize = 8 // struct proc_fdinfo: the descriptor, then its type
	list, err := call.list(callPidInfo, pid, infoDescriptors, entrySize)
	for entry := range slices.Chunk(list, entrySize) {
		if nativeEndian[uint32](entry[4:]) == fdType {
			fds = append(fds, int(nativeEndian[uint32](entry)))
		}
	}
	return fds, err
}

// Descriptor fills in one descriptor's record, or fails if the kernel's has another size.
func (call ProcInfo) Descriptor(pid, fd, flavor int, record []byte) error {
	n, err := call(callDescriptorInfo, pid, flavor, uintptr(fd), record)
	if err == nil && n != len(record) {
		return syscall.EINVAL
	}
	return err
}

// list makes a call whose answer is an array. The kernel's estimate of its size
// leaves room for growth.
func (call ProcInfo) list(which, pid, flavor, recordSize int) ([]byte, error) {
	size, err := call(which, pid, flavor, 0, nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buf := make([]byte, size)
	if size, err = call(which, pid, flavor, 0, buf); err != nil {
		return nil, err
	}
	return buf[:size-size%recordSize], nil
}
