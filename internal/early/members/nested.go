//go:build unix

package members

import (
	"slices"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// nestedAmong returns the members that also belong to an inner tree. They descend
// from its reaper, or have a mark that neither this process nor its tree has.
func (t *Tree) nestedAmong(members, helpers []proctable.Entry) map[proctable.ID]bool {
	// Marks are slow to read, and an attached tree may be large.
	if len(members)+len(helpers) == 1 || t.descent != nil && len(helpers) == 0 && !t.hasKnownHost(members) {
		return nil
	}
	if t.program != nil && len(helpers) == 0 { // marks outlast the tests and trees that gave them
		return nil
	}
	own := marker.Merge(Marks(syscall.Getpid()), t.Token)
	if t.descent != nil {
		own = marker.Merge(own, Marks(t.Root.Pid))
	}
	var inner []proctable.Entry
	children := map[int][]proctable.Entry{}
	for _, m := range members {
		if m.Pid != t.Root.Pid && marker.Merge(own, Marks(m.Pid)) != own {
			inner = append(inner, m)
		} else {
			children[m.Parent] = append(children[m.Parent], m)
		}
	}
	inner = append(inner, helpers...)
	for i := 0; i < len(inner); i++ {
		inner = append(inner, children[inner[i].Pid]...)
		delete(children, inner[i].Pid)
	}
	return setOf(IDs(inner))
}

// hasKnownHost reports whether an attached tree has a program that is known to use this library.
func (t *Tree) hasKnownHost(members []proctable.Entry) bool {
	return t.descent != nil && slices.ContainsFunc(members, func(m proctable.Entry) bool { return t.descent.IsHost(m.Name) })
}

// Marks returns, as a marker, the tokens in pid's environment and cgroup.
func Marks(pid int) string {
	return marker.Merge(proctable.Variable(pid, marker.Variable), marker.OfCgroup(proctable.Cgroup(pid)))
}

// enclosed reports whether this process is itself a member of some tree.
var enclosed = sync.OnceValue(func() bool {
	if Marks(syscall.Getpid()) != "" {
		return true
	}
	const maxDepth = 256 // parent links can form a loop
	for pid, depth := syscall.Getppid(), 0; pid > 1 && depth < maxDepth; depth++ {
		ancestor, _ := proctable.System.Lookup(pid)
		if ancestor.Name == ReaperName {
			return true
		}
		pid = ancestor.Parent
	}
	return false
})

// notices tell enclosing trees, and the guards of whole programs, which processes have been asked to exit.
//
// A notice is a read lock on one byte of the root directory, at an offset made of
// the process's ID. That needs no writable place, obstructs nobody, and cannot
// outlast its holder. If it fails, the worst outcome is a second request.
type notices struct {
	wanted bool // the request has reason to think that it is not the only one
	open   bool
	posted []proctable.Entry
}

// noticeBoard is shared, as closing any descriptor drops all of a process's locks.
var noticeBoard struct {
	sync.Mutex
	fd    rawfile.FD
	users int
}

func (n *notices) post(asked []proctable.Entry) {
	if len(asked) == 0 || !n.wanted {
		return
	}
	for _, e := range asked {
		n.lock(syscall.F_SETLK, syscall.F_RDLCK, e.ID)
	}
	n.posted = append(n.posted, asked...)
}

func (n *notices) withdraw(unasked []proctable.Entry) {
	if !n.open {
		return
	}
	for _, e := range unasked {
		n.lock(syscall.F_SETLK, syscall.F_UNLCK, e.ID)
	}
}

func (n *notices) postedElsewhere(id proctable.ID) bool {
	return n.lock(syscall.F_GETLK, syscall.F_WRLCK, id) == syscall.F_RDLCK
}

// lock returns the kind of lock that the call leaves in its argument.
func (n *notices) lock(command int, kind int16, id proctable.ID) int16 {
	const pidBits, offsetMask = 22, 1<<62 - 1
	lock := syscall.Flock_t{Type: kind, Start: (id.Start<<pidBits + int64(id.Pid)) & offsetMask, Len: 1}
	if !n.openBoard() || syscall.FcntlFlock(uintptr(noticeBoard.fd), command, &lock) != nil || lock.Len == 0 { // a lock on all is no notice
		return syscall.F_UNLCK
	}
	return lock.Type
}

func (n *notices) openBoard() bool {
	if n.open {
		return true
	}
	noticeBoard.Lock()
	defer noticeBoard.Unlock()
	if noticeBoard.users == 0 {
		fd, err := rawfile.Open("/", syscall.O_RDONLY)
		if err != nil {
			return false
		}
		noticeBoard.fd = fd
	}
	noticeBoard.users++
	n.open = true
	return true
}

func (n *notices) close() {
	if !n.open {
		return
	}
	n.withdraw(n.posted)
	*n = notices{}
	noticeBoard.Lock()
	defer noticeBoard.Unlock()
	if noticeBoard.users--; noticeBoard.users == 0 {
		noticeBoard.fd.Close()
	}
}
