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
	attr.Files = append(attr.Files, file) // as helper.Ledger
	return Start(context.Background(), helper.Guard, attr)
}

// WatchStub has the guard look in its ledger if the host dies, and returns the tree's
// entry there. If it returns nil, the guard cannot.
func (g *Guard) WatchStub(ctx context.Context) (birth *helper.Birth) {
	err := g.Set(ctx, func(w *helper.Watch) {
		if entries := hostLedger(); entries != nil && w.Slot < len(entries) {
			birth, w.Stub = &entries[w.Slot], true
			*birth = helper.Birth{}
		}
	})
	if err != nil || !g.Active() || !ledgerShared.Load() {
		return nil
	}
	return birth
}
