package kill

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/ps"
	"github.com/goproctree/go-proctree/proctree"
)

// freePorts ends the trees that hold the ports. It returns a failure for each port that is
// not free afterwards, or under --dry-run would not be. Other troubles are only warnings.
func (r request) freePorts(ctx context.Context, out console.Console) (failures []error) {
	before, err := ps.LookUp(r.choice.Ports)
	if err != nil {
		return []error{err}
	}
	trees, troubles := r.attach(ps.HolderPids(before))
	trees = withoutSpared(trees)
	var reasons []string
	if !r.yes && len(trees) > 0 {
		reasons = doubts(before, r.choice.Ports, trees)
	}
	if r.dryRun || len(reasons) > 0 {
		newListing(trees).preview()
	}
	if len(reasons) > 0 {
		out.Say(hclog.Warn, "the port's holder is more than a server:", reasons, "reasons", reasons)
		if !r.dryRun {
			if err := confirm(); err != nil {
				return append(troubles, err)
			}
		}
	}

	after, watch := before, newWatch(before, trees)
	if !r.dryRun {
		troubles = append(troubles, endAll(ctx, trees)...)
		if after, err = watch.await(r.choice.Ports); err != nil {
			return append(troubles, err)
		}
	}
	for _, err := range troubles {
		if !errors.Is(err, os.ErrProcessDone) {
			out.Say(hclog.Warn, console.ErrorText(err), nil)
		}
	}
	for i, port := range after {
		lingers, err := port.Obstacle()
		switch err = errors.Join(r.stillHeld(before[i], port, trees, watch), err); {
		case err != nil:
			failures = append(failures, err)
		case lingers:
			out.Say(hclog.Warn, fmt.Sprintf("nothing holds port %d, but closed connections may keep a new server from it for a minute", port.Number), nil)
		case len(before[i].Holders) == 0:
			fmt.Printf("port %d is already free\n", port.Number)
		}
	}
	return failures
}

// stillHeld names a process that has the port afterwards, or is about to, and says why.
func (r request) stillHeld(before, after ps.Port, trees []ps.Tree, watch *watch) error {
	for _, p := range after.Holders {
		switch {
		case !before.HeldBy(p):
			return watch.blame(after.Number, p)
		case isSpared(p, trees):
			return fmt.Errorf("port %d is held by %v, which is spared; to end it: proctree kill %d", after.Number, p, p.Pid)
		case !r.dryRun || !slices.ContainsFunc(trees, func(tree ps.Tree) bool { return includes(tree.Processes, p) }):
			return fmt.Errorf("port %d is held by %v, which cannot be ended", after.Number, p)
		}
	}
	if p, ok := watch.starting[after.Number]; ok {
		return watch.blame(after.Number, p)
	}
	return nil
}

// withoutSpared lets go of each tree that another spares. Its root only inherited the socket.
func withoutSpared(trees []ps.Tree) (rest []ps.Tree) {
	for _, tree := range trees {
		if isSpared(tree.Root(), trees) {
			defer tree.Close()
		} else {
			rest = append(rest, tree)
		}
	}
	return rest
}

// isSpared reports whether p is a program that one of trees spares, or descends from one.
func isSpared(p proctree.Process, trees []ps.Tree) bool {
	ancestry := lineage(p)
	return slices.ContainsFunc(trees, func(tree ps.Tree) bool {
		return slices.ContainsFunc(tree.Spared(), func(spared proctree.Process) bool { return includes(ancestry, spared) })
	})
}

// holding returns those of trees that have a holder of port.
func holding(trees []ps.Tree, port ps.Port) []ps.Tree {
	return slices.DeleteFunc(slices.Clone(trees), func(tree ps.Tree) bool { return !slices.ContainsFunc(tree.Processes, port.HeldBy) })
}

func includes(processes []proctree.Process, p proctree.Process) bool {
	return slices.ContainsFunc(processes, func(other proctree.Process) bool { return other.Pid == p.Pid })
}
