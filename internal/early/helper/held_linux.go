package helper

import (
	"slices"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/members"
)

// A cgroupTree is a cgroup, which may not have been made yet.
type cgroupTree struct {
	dir, home cgroupfs.Dir
	tree      *members.Tree
}

func newCgroupTree(w *Watch) heldTree {
	return cgroupTree{cgroupfs.Dir(w.Cgroup), cgroupfs.Dir(w.Home), members.InCgroup(w.Cgroup, w.Root, w.Policy.Keep)}
}

// empty begins every round, and so moves the spared out before the others are asked or killed.
func (t cgroupTree) empty() bool {
	_ = t.dir.Evict(&t.tree.Sieve, t.home)
	return !slices.ContainsFunc(t.dir.WithLinked(), func(dir cgroupfs.Dir) bool {
		populated, err := dir.Populated()
		return populated || err != nil
	})
}

func (t cgroupTree) pids() (all []int) {
	for _, dir := range t.dir.WithLinked() {
		pids, _ := dir.Pids() // it may not have been made
		all = append(all, pids...)
	}
	return all
}

func (t cgroupTree) members() *members.Tree       { return t.tree }
func (t cgroupTree) ask(request *members.Request) { _ = t.dir.Ask(request) }
func (t cgroupTree) kill()                        { _ = t.dir.Each(cgroupfs.Dir.KillEach) }
func (t cgroupTree) remove()                      { _ = t.dir.Each(cgroupfs.Dir.Remove) }

// letGo removes the cgroup, if any, of a tree that is to live on.
func letGo(w *Watch) {
	if dir := cgroupfs.Dir(w.Cgroup); dir != "" && dir.Vacate(dir.Parent()) == nil {
		_ = dir.Remove()
	}
}
