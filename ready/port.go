package ready

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/proctree"
)

// Port waits until a tree that has started listens on a TCP port, and returns it. So a
// server can be given port 0, for the system to choose one.
//
// It fails if the tree listens on several, and otherwise as [Ports] does.
func Port(ctx context.Context, cmd proctree.Starter) (int, error) {
	all, err := Ports(ctx, cmd)
	if err != nil {
		return 0, err
	}
	if len(all) > 1 {
		return 0, fmt.Errorf("the tree listens on several ports, %v; choose among them with ready.Ports", all)
	}
	return all[0], nil
}

// Ports waits until a tree that has started listens on a TCP port, and returns all that
// it then listens on, lowest first. If a server opens them one by one, first wait for a
// condition that follows the last.
//
// It never stops the tree, and fails as [Watcher.Wait] does. On a system that cannot tell
// who listens, as the BSDs cannot, it fails at once with [errors.ErrUnsupported] inside.
func Ports(ctx context.Context, cmd proctree.Starter) ([]int, error) {
	tree := engine.Of(cmd)
	if _, err := portsOf(tree); errors.Is(err, errors.ErrUnsupported) {
		return nil, err
	}
	var found atomic.Pointer[[]int]
	listens := goal{"a port", func(context.Context) error {
		numbers, err := portsOf(tree)
		if len(numbers) == 0 {
			return cmp.Or(err, errors.New("no member listens on one"))
		}
		found.Store(&numbers)
		return nil
	}}
	w := Watcher{tree: tree, goals: []goal{listens}, output: newOutput()}
	if err := w.Wait(ctx); err != nil {
		return nil, err
	}
	return *found.Load(), nil
}

// portsOf returns the ports that can be seen, even with an error.
func portsOf(tree *engine.Tree) (numbers []int, err error) {
	members, err := memberPids(tree)
	if err != nil {
		return nil, err
	}
	listeners, err := ports.Of(members)
	for _, l := range listeners {
		numbers = append(numbers, int(l.Addr.Port()))
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), err
}
