package engine

// A Handle is embedded in proctree.Cmd. It adds nothing to that type's API, and lets this
// module's other packages reach the Cmd's tree.
type Handle struct{ held Tree }

func (h *Handle) tree() *Tree { return &h.held }

// Of returns the tree of a *proctree.Cmd.
func Of(cmd interface{ tree() *Tree }) *Tree { return cmd.tree() }
