//go:build unix

package members

import (
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A pausedLeader is a root that leads a terminal's session, and that the request
// would end at once, as it does a wrapper script. At its exit the kernel would hang
// up on the foreground job, in the middle of that job's clean-up. So it is stopped
// instead, and asked when the job has answered.
type pausedLeader struct {
	proctable.ID
	awaited map[proctable.ID]bool
}

// pauseLeader returns the zero value if the root is not such a one.
func (r *Request) pauseLeader(members []proctable.Entry) pausedLeader {
	at := slices.IndexFunc(members, func(m proctable.Entry) bool { return m.Pid == r.Tree.Root.Pid })
	if at < 0 || r.Tree.descent != nil { // no helper would continue it
		return pausedLeader{}
	}
	root := members[at]
	leads := root.Session == root.Pid && root.Foreground != 0
	handles := (root.Caught | root.Ignored | root.Blocked).Has(r.Signal)
	if !leads || handles || !slices.Contains(r.Unasked, root.ID) {
		return pausedLeader{}
	}
	job := slices.DeleteFunc(slices.Clone(members), func(m proctable.Entry) bool {
		// An interactive shell, which ignores SIGTTOU, catches the request and does nothing.
		return m.Group != root.Foreground || !m.Caught.Has(r.Signal) || m.Ignored.Has(syscall.SIGTTOU)
	})
	if len(job) == 0 || r.Tree.Table.Signal(root.ID, syscall.SIGSTOP) != nil {
		return pausedLeader{}
	}
	return pausedLeader{root.ID, setOf(IDs(job))}
}

// setAside takes the leader out of living, until its turn has come.
func (l pausedLeader) setAside(living []proctable.Entry) (rest []proctable.Entry, aside []proctable.ID) {
	if !slices.ContainsFunc(living, func(m proctable.Entry) bool { return l.awaited[m.ID] }) {
		return living, nil
	}
	return slices.DeleteFunc(slices.Clone(living), func(m proctable.Entry) bool { return m.ID == l.ID }), []proctable.ID{l.ID}
}
