// Package orphans does the duty of pid 1, which inherits every orphan and must
// reap it.
package orphans

import (
	"sync"

	"github.com/goproctree/go-proctree/proctree"
)

// A Reaper reaps all our children but the roots of our trees, whose statuses
// are the library's to collect.
type Reaper struct {
	mu    sync.Mutex // held from before a root is born until it is listed
	roots []*proctree.Cmd
}

// Start calls start, which starts cmd, and leaves the root alone from then on.
func (r *Reaper) Start(cmd *proctree.Cmd, start func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := start()
	if err == nil {
		r.roots = append(r.roots, cmd)
	}
	return err
}
