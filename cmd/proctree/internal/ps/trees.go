package ps

import (
	"sync"

	"github.com/goproctree/go-proctree/proctree"
)

// A Tree is a chosen process, held, and its members at that moment.
type Tree struct {
	*proctree.Attached
	Processes []proctree.Process
}

// Attach holds the tree of each pid that is not inside another's, and that check
// accepts. It goes on after a failure, and returns them all. It works on all the pids at
// once, so that they share their scans of the process table.
func Attach(pids []int, opts proctree.Options, check func(*proctree.Attached) error) (trees []Tree, failures []error) {
	all, errs := make([]Tree, len(pids)), make([]error, len(pids))
	var attaching sync.WaitGroup
	for i, pid := range pids {
		attaching.Go(func() { all[i], errs[i] = attach(pid, opts, check) })
	}
	attaching.Wait()
	owners := map[int]int{} // for each member, the last tree to have it that was not inside an earlier one
	for i, tree := range all {
		if _, inside := owners[pids[i]]; !inside {
			for _, p := range tree.Processes {
				owners[p.Pid] = i
			}
		}
	}
	for i, tree := range all {
		owner, owned := owners[pids[i]]
		switch inside := owned && owner != i; {
		case errs[i] == nil && inside:
			tree.Close()
		case errs[i] == nil:
			trees = append(trees, tree)
		case !inside:
			failures = append(failures, errs[i])
		}
	}
	return trees, failures
}

func attach(pid int, opts proctree.Options, check func(*proctree.Attached) error) (t Tree, err error) {
	if t.Attached, err = proctree.Attach(pid, opts); err != nil {
		return Tree{}, err
	}
	if err = check(t.Attached); err == nil {
		t.Processes, err = t.Members()
	}
	if err != nil {
		t.Close()
		return Tree{}, err
	}
	return t, nil
}
