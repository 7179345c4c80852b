package helperctl

import (
	"context"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/helper"
)

// A ledger has an entry for each of the guard's first slots. Unused ones take no memory.
type ledger [1 << 14]helper.Birth

const ledgerSize = unsafe.Sizeof(ledger{})

// hostLedger keeps its address, while each guard's file is mapped there in turn. It is
// nil if there is no room.
var hostLedger = sync.OnceValue(func() *ledger {
	address, err := unix.MmapPtr(-1, 0, nil, ledgerSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil
	}
	return (*ledger)(address)
})

var ledgerShared atomic.Bool

// spawnGuard starts a guard, with a new ledger if one can be made.
func spawnGuard(attr syscall.ProcAttr) (*Process, error) {
	file := helper.Closed
	fd, err := unix.MemfdCreate("proctree-ledger", unix.MFD_CLOEXEC)
	if err == nil {
		defer unix.Close(fd)
		file = uintptr(fd)
		err = unix.Ftruncate(fd, int64(ledgerSize))
	}
	if err == nil && hostLedger() != nil {
		_, err = unix.MmapPtr(fd, 0, unsafe.Pointer(hostLedger()), ledgerSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	}
	ledgerShared.Store(err == nil)
	attr.Files = append(attr.Files, file)
	return Start(context.Background(), helper.Guard, attr)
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
	pending, monitored := host.catchUp, host.monitoring && host.process != nil
	host.add(&e.watch)
	if !monitored { // a write shows whether the guard has died meanwhile
		pending = host.tell(&e.watch)
	}
	host.mu.Unlock()

	if entries := hostLedger(); pending.wait(ctx) == nil && ledgerShared.Load() && entries != nil && e.watch.Slot < len(entries) {
		e.Birth = &entries[e.watch.Slot]
		return e
	}
	e.Close()
	return nil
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
