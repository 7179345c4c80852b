//go:build unix

package scanning

import (
	"sync"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A forkWatch keeps a tree's lineage unbroken, by looking at each member that forks
// or calls exec. An idle tree costs it nothing.
type forkWatch struct {
	tree    *members.Tree
	top     int
	notices proctable.Notices
	changed func()

	stirred chan struct{} // closed when the notices have ended
	running sync.WaitGroup
}

// followLineage follows the tree of a root that has just been started, where the
// system has a lineage to be trusted. It calls changed after the tree has learnt
// something, until stop is called.
func followLineage(tree *members.Tree, root proctable.Entry, changed func()) (stop func()) {
	if root.Lineage == (proctable.Lineage{}) {
		return func() {}
	}
	host, err := tree.Table.Lookup(syscall.Getpid())
	if err != nil || !tree.TrustLineage(host, root) {
		return func() {}
	}
	return FollowForks(tree, root.Pid, changed)
}

// FollowForks follows a tree that trusts the lineage, from the process top down. It does nothing
// where the system has none.
func FollowForks(tree *members.Tree, top int, changed func()) (stop func()) {
	l := &forkWatch{tree: tree, top: top, notices: proctable.OpenNotices(), changed: changed, stirred: make(chan struct{}, 1)}
	if l.notices == nil {
		return func() {}
	}
	l.running.Go(l.listen)
	l.running.Go(l.followUp)
	return sync.OnceFunc(func() {
		l.notices.Interrupt()
		l.running.Wait()
		l.notices.Close()
	})
}

// listen does only what cannot wait.
func (l *forkWatch) listen() {
	defer close(l.stirred)
	for pids := []int{l.top}; len(pids) > 0; pids = l.notices.Next() {
		for _, pid := range pids {
			l.tree.Look(pid, l.notices)
		}
		l.changed()
		select {
		case l.stirred <- struct{}{}:
		default:
		}
	}
}

// followUp scans a little after each notice, for the children that were orphans
// before listen could look.
func (l *forkWatch) followUp() {
	var due <-chan time.Time
	for rest := minScanInterval; ; {
		select {
		case _, open := <-l.stirred:
			if !open {
				return
			}
			if due == nil {
				due = time.After(rest)
			}
		case <-due:
			began := time.Now()
			found, _ := l.tree.Members() // after a failure, the next scan finds them
			for _, m := range found {
				l.notices.Watch(m.Pid)
			}
			l.changed()
			due, rest = nil, restAfter(time.Since(began))
		}
	}
}
