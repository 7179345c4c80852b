package helperctl

import (
	"context"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// A ledger has an entry for each of the guard's first slots. Unused ones take no memory.
type ledger [1 << 14]helper.Birth

const ledgerSize = unsafe.Sizeof(ledger{})

// hostLedger is made once, so that a guard's replacement knows the running stubs.
var hostLedger struct {
	entries atomic.Pointer[ledger] // nil until it could be made
	file    uintptr                // for spawnGuard, which never runs twice at once
}

// spawnGuard starts a guard, with the ledger if there can be one.
func spawnGuard(attr syscall.ProcAttr) (*Process, error) {
	if hostLedger.entries.Load() == nil {
		file, entries := makeLedger()
		hostLedger.file = file
		hostLedger.entries.Store(entries)
	}
	attr.Files = append(attr.Files[:helper.Ledger], hostLedger.file)
	return Start(context.Background(), helper.Guard, attr)
}

// makeLedger returns helper.Closed and nil if it fails.
func makeLedger() (file uintptr, entries *ledger) {
	made, err := unix.MemfdCreate("proctree-ledger", unix.MFD_CLOEXEC)
	if err != nil {
		return helper.Closed, nil
	}
	fd := aboveStandard(rawfile.FD(made))
	if unix.Ftruncate(int(fd), int64(ledgerSize)) == nil {
		if address, err := unix.MmapPtr(int(fd), 0, nil, ledgerSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err == nil {
			return uintptr(fd), (*ledger)(address)
		}
	}
	fd.Close()
	return helper.Closed, nil
}

// An Entry is a stub's place in the ledger, where the guard looks if the host dies.
type Entry struct {
	Birth *helper.Birth

	// The connection's lock covers these.
	watch  helper.Watch // holds the slot, and says nothing
	closed bool
}

// OpenEntry returns a blank entry in the ledger of a running guard, or nil if there can be none.
func OpenEntry(ctx context.Context) *Entry {
	e := new(Entry)
	host.mu.Lock()
	host.add(&e.watch)
	pending := host.catchUp
	if host.process == nil || host.process.FD().Readable(0) { // it may have died, which a write shows
		pending = host.tell(&e.watch)
	}
	host.mu.Unlock()

	err := pending.wait(ctx)
	entries := hostLedger.entries.Load()
	if err != nil || entries == nil || e.watch.Slot >= len(entries) {
		e.Close()
		return nil
	}
	e.Birth = &entries[e.watch.Slot]
	return e
}

// Withdraw has the guard leave the tree alone. The stub may still write to the entry.
func (e *Entry) Withdraw() {
	host.mu.Lock()
	defer host.mu.Unlock()
	if !e.closed {
		e.Birth.Root = 0
	}
}

// Close frees the entry. Call it once, when no stub can write there any more.
func (e *Entry) Close() {
	host.mu.Lock()
	defer host.mu.Unlock()
	if e.closed = true; e.Birth != nil {
		*e.Birth = helper.Birth{}
	}
	host.remove(&e.watch)
}
