package helper

import (
	"errors"
	"syscall"
	"time"
	"unsafe"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// A Birth is an entry in the ledger, a file that the host maps and its guard holds.
// The entries are in the order of the slots. They are all that the guard knows of
// stubs, so a short run does not wake it.
type Birth struct {
	Stub, Root int              // pids, or 0
	Time       syscall.Timespec // since boot, at which both had these pids
	Rest       int              // what the stub's last wait4 for any child returned
}

// Ended reports whether the stub has reaped the whole tree.
func (b *Birth) Ended() bool { return b.Rest == -int(syscall.ECHILD) }

// Ledger is the guard's descriptor for the ledger, if the host could make one.
const Ledger = 3

// A ledger is that descriptor, or -1.
type ledger int

func keepLedger() ledger {
	if !inheritable(Ledger) { // the runtime may have a file of its own there
		return -1
	}
	syscall.CloseOnExec(Ledger)
	return Ledger
}

// read fills births, beginning with the given slot. It returns none if the rest of the
// file has never been used.
func (l ledger) read(slot int, births []Birth) []Birth {
	const size, seekData = int(unsafe.Sizeof(Birth{})), 3
	if _, err := syscall.Seek(int(l), int64(slot*size), seekData); errors.Is(err, syscall.ENXIO) {
		return nil
	}
	n, _ := syscall.Pread(int(l), unsafe.Slice((*byte)(unsafe.Pointer(&births[0])), len(births)*size), int64(slot*size))
	return births[:max(n, 0)/size]
}

// stranded returns the trees whose stubs have died with the host. They get no grace:
// a tree that has lost its subreaper must have no time to scatter.
func (l ledger) stranded() (trees []update) {
	page := make([]Birth, 256)
	for first := 0; len(page) > 0; first += len(page) {
		page = l.read(first, page)
		for i, b := range page {
			if b.Root == 0 || !b.stubDies() {
				continue
			}
			l.read(first+i, page[i:i+1]) // a stub that ends in good order says so first
			if root, ok := b.root(); ok && !page[i].Ended() {
				trees = append(trees, update{Watch: Watch{Slot: first + i, Root: root}})
			}
		}
	}
	return trees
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

// root reports false if the root's number may have gone to a stranger.
func (b *Birth) root() (proctable.ID, bool) {
	born := time.Duration(b.Time.Nano())
	root, err := proctable.System.Lookup(b.Root)
	if proctable.Gone(err) { // its group remains
		return proctable.ID{Pid: b.Root}, proctable.Uptime()-born < proctable.MaxAbsence
	}
	return root.ID, err == nil && !root.Hidden() && !proctable.BornAfter(root.ID, born)
}
