//go:build darwin || linux

package engine

import (
	"github.com/goproctree/go-proctree/internal/backend/attached"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// Adopt is [attached.Tree.Adopt], for a tree from [Attach].
func (a *Attached) Adopt(descendants []proctable.ID, kin []proctable.Entry) {
	a.tree.(*attached.Tree).Adopt(descendants, kin)
}
