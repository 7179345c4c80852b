package jobobject

import (
	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/winproc"
	"github.com/goproctree/go-proctree/internal/winproc/wintrack"
)

// An outsideWatch finds the members that are outside the job. A Store program joins a
// job, but its children do not.
type outsideWatch struct {
	tree      *wintrack.Tree
	rootLeaks bool // the root's own children may be outside
}

// watchOutside begins to track the root's descendants, which costs nothing until
// they are asked for.
func (b *tree) watchOutside(root *winproc.Process, token string) error {
	tracked, err := wintrack.OnDemand(root, token, b.sieve)
	if err != nil {
		return err
	}
	const breakaway = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK | windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
	open := b.settings.limits.BasicLimitInformation.LimitFlags&breakaway != 0
	b.outsiders.Store(&outsideWatch{tree: tracked, rootLeaks: open || root.Packaged()})
	return nil
}

// outside returns the tracker, or an empty one if no member can be outside the
// job: it has only ever held a root whose children would have joined it.
func (b *tree) outside() *wintrack.Tree {
	l := b.outsiders.Load()
	if l == nil {
		return nil
	}
	counts, err := get[accounting](b.job, windows.JobObjectBasicAccountingInformation)
	if err == nil && counts.everHeld == 1 && !l.rootLeaks {
		return nil
	}
	return l.tree
}

func (b *tree) forgetOutside() {
	if l := b.outsiders.Swap(nil); l != nil {
		l.tree.Forget()
	}
}
