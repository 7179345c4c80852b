package helper

import (
	"syscall"
	"unsafe"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// A stub is a process that stands in for a reaper while its tree is young. It can
// only make system calls, so the records that it leaves are plain memory.

// A Handover is what a stub tells the reaper that it becomes, on descriptor 0.
type Handover struct {
	Ladder
	Root   int32
	Reaped int // not 0 if wait4 has filled the fields below
	Status syscall.WaitStatus
	Usage  syscall.Rusage
}

// wasStub reports whether this process is a subreaper already. No child inherits that.
func wasStub() bool {
	const getChildSubreaper = 37
	var is int32
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, getChildSubreaper, uintptr(unsafe.Pointer(&is)), 0)
	return is != 0
}

// takeOver carries on where this process left off as a stub.
func takeOver(host rawfile.FD) {
	var h Handover
	record := unsafe.Slice((*byte)(unsafe.Pointer(&h)), unsafe.Sizeof(h))
	if n, _ := rawfile.FD(0).Read(record); n != len(record) {
		return
	}
	_ = Send(host, &Hello{}) // the host may be dead
	self, _ := proctable.System.Lookup(syscall.Getpid())
	r := newReaper(host, self.ID, proctable.ID{Pid: int(h.Root), Start: self.Start})
	if h.Reaped != 0 && !h.Status.Stopped() {
		r.rootReaped(h.Status, h.Usage)
	} else if root, err := proctable.System.Lookup(int(h.Root)); err == nil && (root.Parent == self.Pid || root.Hidden()) {
		r.tree.Root = root.ID
	} else {
		r.tree.RootReaped() // nothing proves that the number is ours
	}
	r.run(h.Ladder)
}
