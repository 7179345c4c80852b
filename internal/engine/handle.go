package engine

import (
	"cmp"
	"context"

	"github.com/goproctree/go-proctree/internal/backend"
)

// A Handle is embedded in proctree.Cmd. It adds nothing to that type's API, and lets this
// module's other packages reach the Cmd's tree.
type Handle struct {
	own    Tree
	shared *Tree // takes its place, if not nil
}

func (h *Handle) tree() *Tree         { return cmp.Or(h.shared, &h.own) }
func (h *Handle) share(another *Tree) { h.shared = another }

// A LazyHandle is the Handle of exec.Cmd, which may be copied before it is used.
type LazyHandle struct{ held *Tree }

func (h *LazyHandle) tree() *Tree {
	if h.held == nil {
		h.held = new(Tree)
	}
	return h.held
}

// A Holder embeds one of those.
type Holder interface{ tree() *Tree }

// Of returns the tree of a Cmd.
func Of(cmd Holder) *Tree { return cmd.tree() }

// Share makes a new *proctree.Cmd stand for another Cmd's tree.
func Share(cmd interface{ share(*Tree) }, tree *Tree) { cmd.share(tree) }

type besideKey struct{}

// Beside returns a context for the tree of a wrapper, which shares its job and terminal with a
// program that goes on using them. Such a tree leaves the terminal as it finds it, and takes sole
// as its Sole. It is for a caller that sees the Cmd only once another package has started it.
func Beside(ctx context.Context, sole *backend.Sole) context.Context {
	return context.WithValue(ctx, besideKey{}, sole)
}
