package cgroupv2

import (
	"bytes"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Making and removing a cgroup costs a third as much as a short command. So when
// trees follow closely on each other, one that ended by itself passes its cgroup on.

// spareLife is how long a cgroup waits for the next tree. Tests lengthen it.
var spareLife = 50 * time.Millisecond

// A spare is the empty cgroup of a tree that is over. That tree's guard removes it if
// the host dies.
type spare struct {
	last *tree
	cpu  time.Duration // which the kernel never resets
}

var spares struct {
	sync.Mutex
	waiting []spare // oldest first
	lastEnd time.Time
}

// mayShare reports whether the tree may take a spare cgroup, and leave one. A
// caller who names the parent may mean to remove it next.
func (b *tree) mayShare() bool {
	return !b.elsewhere && b.limits == driver.Limits{} && b.guard.Active()
}

// suits reports whether the tree may take s.
func (b *tree) suits(s spare) bool { return b.mayShare() && s.isIn(b.parent) }

// hasSpare reports whether this user has just run a tree under parent, which is then usable.
func hasSpare(parent cgroupfs.Dir) bool {
	spares.Lock()
	defer spares.Unlock()
	return slices.ContainsFunc(spares.waiting, func(s spare) bool { return s.isIn(parent) })
}

func (s spare) isIn(parent cgroupfs.Dir) bool {
	return s.last.parent == parent && s.last.cgroup.user == os.Geteuid()
}

// takeSpare returns the latest spare that is wanted, or else the zero one.
func takeSpare(wanted func(spare) bool) spare {
	spares.Lock()
	defer spares.Unlock()
	for i, s := range slices.Backward(spares.waiting) {
		if wanted(s) {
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
	spares.waiting = append(spares.waiting, spare{b, cpu})
	b.guard.Rest()
	time.AfterFunc(spareLife, b.dropSpare)
	return true
}

func treesFollowClosely() bool {
	spares.Lock()
	defer spares.Unlock()
	previous := spares.lastEnd
	spares.lastEnd = time.Now()
	return spares.lastEnd.Sub(previous) < spareLife
}

// dropSpare removes the tree's cgroup, unless another has taken it.
func (b *tree) dropSpare() {
	if takeSpare(func(s spare) bool { return s.last == b }).last != nil {
		_ = b.dispose(time.Now().Add(backend.CloseLimit)) // the guard gets a last try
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
