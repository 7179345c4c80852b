//go:build unix

package helper

import (
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A heldTree is a tree as a helper reaches it. Its methods return no errors: the
// next round tries again.
type heldTree interface {
	members() *members.Tree
	pids() []int // as of the last refresh
	empty() bool
	ask(*members.Request)
	kill()
	remove()
}

// holdWatched returns the tree that w describes, or nil if it describes none.
func holdWatched(w *Watch) heldTree {
	if w.Cgroup != "" {
		return newCgroupTree(w)
	}
	if w.Token == "" && w.Root.Pid == 0 {
		return nil
	}
	tree := &members.Tree{Table: proctable.System, Root: w.Root, Job: members.UnsharedJob(w.Job)}
	if w.Program.Host.Pid != 0 {
		tree = members.OfProgram(proctable.System, w.Program)
	}
	tree.Token, tree.Stamp, tree.Sieve.Keep = w.Token, w.Stamp, w.Policy.Keep
	tree.Remember(w.Members)
	tree.RememberAncestors(w.Ancestors)
	if w.RootReaped {
		tree.RootReaped()
	}
	return newScannedTree(tree)
}

// A scannedTree is found in the process table.
type scannedTree struct {
	killing members.Killing
	scans   int

	scanned bool // the fields below are from this round
	living  []proctable.Entry
	newest  proctable.ID
}

func newScannedTree(tree *members.Tree) heldTree {
	return &scannedTree{killing: members.Killing{Tree: tree}}
}

// refresh serves all scanned trees with one scan.
func refresh(endings map[int]*ending) {
	var held []*scannedTree
	var trees []*members.Tree
	for _, e := range endings {
		if t, ok := e.tree.(*scannedTree); ok {
			held, trees = append(held, t), append(trees, t.members())
		}
	}
	if len(trees) == 0 {
		return
	}
	living, newest, err := members.MembersOfAll(trees[0].Table, trees)
	for i, t := range held {
		if t.scanned = err == nil; t.scanned {
			t.living, t.newest = living[i], newest
			t.scans++
		}
	}
}

func (t *scannedTree) members() *members.Tree { return t.killing.Tree }
func (t *scannedTree) pids() []int            { return members.Pids(t.living) }
func (t *scannedTree) kill()                  { t.killing.Round(t.living, t.newest) }
func (t *scannedTree) remove()                {}

func (t *scannedTree) ask(request *members.Request) {
	if t.scanned {
		_ = request.Step(t.living)
	}
}

func (t *scannedTree) empty() bool {
	tree := t.members()
	shownAtBirth := tree.Root.Pid != 0 || tree.IsProgram() && tree.Stamp != 0
	return t.scanned && len(t.living) == 0 && !toldOfEnd(tree) && (shownAtBirth || t.scans >= execScans)
}

// mayAnswerInterrupt reports whether a member in the group job has a handler. One that has had
// its SIGINT may have given up the handler for that alone, as Node does.
func mayAnswerInterrupt(tree heldTree, job int) bool {
	t, ok := tree.(*scannedTree)
	return !ok || !t.scanned || slices.ContainsFunc(t.living, func(m proctable.Entry) bool {
		return m.Group == job && (m.Caught.Has(syscall.SIGINT) || m.Caught.Has(syscall.SIGTERM))
	})
}

// toldOfEnd reports whether wait4 will tell this process when the tree is empty.
func toldOfEnd(tree *members.Tree) bool { return tree.Reaper.Pid != 0 && !tree.Sieve.Sparing() }
