package cgroupv2

import (
	"bytes"
	"context"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Making and removing a cgroup costs a third as much as a short command. So when
// trees follow closely on each other, one that ended by itself passes its cgroup on.

// spareLife is how long a cgroup waits for the next tree. Tests lengthen it.
var spareLife = 50 * time.Millisecond

// A spare is the empty cgroup of a tree that is over. That tree's guard removes it if
// the host dies.
type spare struct {
	last  *tree
	cpu   time.Duration // which the kernel never resets
	since time.Time
}

var spares struct {
	sync.Mutex
	waiting  []spare // oldest first
	lastEnd  time.Time
	sweeping bool // a call of dropSpares is due
}

// mayShare reports whether the tree may take a spare cgroup, and leave one. A
// caller who names the parent may mean to remove it next.
func (b *tree) mayShare() bool {
	return !b.elsewhere && b.limits == driver.Limits{} && b.guard.Active() && !wait.InBubble()
}

// takeSpare returns the zero spare if there is none that suits.
func (b *tree) takeSpare() spare {
	if !b.mayShare() {
		return spare{}
	}
	spares.Lock()
	defer spares.Unlock()
	for i, s := range slices.Backward(spares.waiting) {
		if s.last.parent == b.parent && s.last.cgroup.user == os.Geteuid() {
			spares.waiting = slices.Delete(spares.waiting, i, i+1)
			return s
		}
	}
	return spare{}
}

// leaveSpare offers the cgroup of an empty tree to the next, and reports whether it did.
func (b *tree) leaveSpare() bool {
	b.freezer.Lock() // for a call that began while the tree was live
	touched := b.touched.Load()
	b.freezer.Unlock()
	// Some kernels kill what is cloned into a cgroup that was once killed.
	if touched || !b.Started() || !b.mayShare() || !treesFollowClosely() || !b.cgroup.asNew() {
		return false
	}
	cpu, err := b.cpuTime()
	if err != nil {
		return false
	}
	spares.Lock()
	defer spares.Unlock()
	spares.waiting = append(spares.waiting, spare{b, cpu, time.Now()})
	if !spares.sweeping {
		spares.sweeping = true
		time.AfterFunc(spareLife, dropSpares)
	}
	return true
}

func treesFollowClosely() bool {
	spares.Lock()
	defer spares.Unlock()
	previous := spares.lastEnd
	spares.lastEnd = time.Now()
	return spares.lastEnd.Sub(previous) < spareLife
}

// dropSpares removes those that have waited long enough.
func dropSpares() {
	spares.Lock()
	var stale []spare
	for len(spares.waiting) > 0 && time.Since(spares.waiting[0].since) >= spareLife {
		stale, spares.waiting = append(stale, spares.waiting[0]), slices.Delete(spares.waiting, 0, 1)
	}
	if spares.sweeping = len(spares.waiting) > 0; spares.sweeping {
		time.AfterFunc(spareLife-time.Since(spares.waiting[0].since), dropSpares)
	}
	spares.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), backend.ClosePatience)
	defer cancel()
	for _, s := range stale {
		_ = s.last.dispose(ctx) // the guard gets a last try
	}
}

// newSettings are what can outlast the members in a cgroup that has no controller.
// One that has any is not reused: its memory.peak, for one, cannot be reset.
var newSettings = [...]struct{ file, text string }{
	{"cgroup.controllers", ""},
	{"cgroup.freeze", "0"},
	{"cgroup.max.depth", "max"},
	{"cgroup.max.descendants", "max"},
}

// asNew reports whether the tree has left no trace in the cgroup.
func (c *ownedCgroup) asNew() bool {
	if !c.directoryAsNew() {
		return false
	}
	c.files.keep()
	for _, setting := range newSettings {
		if text, err := c.files.read(c.dir, setting.file); err != nil || string(bytes.TrimSpace(text)) != setting.text {
			return false
		}
	}
	return true
}

// directoryAsNew is false of a cgroup that has another below it, or linked to it.
func (c *ownedCgroup) directoryAsNew() bool {
	var stat syscall.Stat_t
	size, _ := unix.Flistxattr(int(c.fd), nil)
	return size == c.attributes && syscall.Fstat(int(c.fd), &stat) == nil &&
		stat.Nlink == 2 && stat.Mode&0o7777 == 0o755 && int(stat.Uid) == c.user
}

// emptyAndAlone is the quick way to know that a tree is over. False proves nothing.
func (c *ownedCgroup) emptyAndAlone() bool {
	events, err := c.files.read(c.dir, "cgroup.events")
	return err == nil && cgroupfs.Value(events, "populated") == 0 && c.directoryAsNew()
}
