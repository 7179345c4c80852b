package main

import (
	"os"
	"slices"

	"github.com/goproctree/go-proctree/proctree"
)

// A fault is a condition that a host and its trees have to get through.
type fault struct {
	name string

	before func() error                      // in the host, before its first tree
	after  func(trees []*proctree.Cmd) error // in the host, once all have started
	nested bool                              // each root is a host in its turn
	sleeps bool                              // all is frozen for a while after the host's death

	// job, if set, stands in for the host's kill. The host stops its own process group
	// with the first signal, and the group is then sent the others.
	job []os.Signal
}

// faults returns those that can be injected here. The first is none.
func faults() []fault { return append([]fault{{name: "none"}}, systemFaults()...) }

func faultNamed(name string) (fault, bool) {
	all := faults()
	i := slices.IndexFunc(all, func(f fault) bool { return f.name == name })
	return all[max(i, 0)], i >= 0
}
