package run

import (
	"sync"

	"github.com/goproctree/go-proctree/proctree"
)

// An orphanReaper does the duty of pid 1, which inherits every orphan. It reaps all our children
// but the roots of our trees, whose statuses are the library's to collect.
type orphanReaper struct {
	mu    sync.Mutex // held from before a root is born until it is listed
	roots []*proctree.Cmd
}

// start calls launch, which starts cmd, and leaves the root alone from then on.
func (r *orphanReaper) start(cmd *proctree.Cmd, launch func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := launch()
	if err == nil {
		r.roots = append(r.roots, cmd)
	}
	return err
}
