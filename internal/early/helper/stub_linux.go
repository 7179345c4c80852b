package helper

import (
	"syscall"
	"time"
	"unsafe"

	"github.com/goproctree/go-proctree/internal/early/members"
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

// A Birth is an entry in the ledger, a file that the host maps and its guard holds.
// The entries are in the order of the slots.
type Birth struct {
	Stub, Root int              // pids, or 0
	Time       syscall.Timespec // since boot, at which both had these pids
	Rest       int              // what the stub's last wait4 for any child returned
}

// Ledger is the guard's descriptor for the ledger.
const Ledger = 3

func keepLedger() { syscall.CloseOnExec(Ledger) }

// Ended reports whether the stub has reaped the whole tree.
func (b *Birth) Ended() bool { return b.Rest == -int(syscall.ECHILD) }

func bytesOf[T Handover | Birth](record *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(record)), unsafe.Sizeof(*record))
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
	if n, _ := rawfile.FD(0).Read(bytesOf(&h)); n != len(bytesOf(&h)) {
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

// newStubTree returns the tree of a stub that has died with its host, or nil.
func newStubTree(w *Watch) heldTree {
	var b Birth
	_, _ = syscall.Pread(Ledger, bytesOf(&b), int64(w.Slot*len(bytesOf(&b))))
	if b.Root == 0 || !b.stubDies() {
		return nil
	}
	// A stub that ends in good order says so first.
	if _, _ = syscall.Pread(Ledger, bytesOf(&b), int64(w.Slot*len(bytesOf(&b)))); b.Ended() {
		return nil
	}
	born := time.Duration(b.Time.Nano())
	root, err := proctable.System.Lookup(b.Root)
	switch {
	case err == nil && !root.Hidden() && !proctable.BornAfter(root.ID, born):
	case proctable.Gone(err) && proctable.Uptime()-born < proctable.MaxAbsence:
		root.ID = proctable.ID{Pid: b.Root} // its group remains
	default:
		return nil
	}
	return newScannedTree(&members.Tree{Table: proctable.System, Root: root.ID})
}

// stubDies waits until the stub is dead or a reaper. The host's death has woken it.
func (b *Birth) stubDies() bool {
	for range 5000 {
		stub, err := proctable.System.Lookup(b.Stub)
		if proctable.Gone(err) || err == nil && (stub.Dead || proctable.BornAfter(stub.ID, time.Duration(b.Time.Nano()))) {
			return true
		}
		if stub.Hidden() || members.IsHelper(stub) && len(proctable.Arguments(b.Stub)) > 0 {
			break
		}
		rawfile.Sleep(time.Millisecond)
	}
	return false
}
