//go:build unix

package helperctl

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

// The ladders for the steps of a backend. None goes on to a rung that the host has not reached.
var (
	await  = helper.End{Ladder: stop.Ladder{Wait: stop.Forever, Grace: stop.Forever}}
	ask    = helper.End{Ladder: stop.Ladder{Grace: stop.Forever}}
	kill   = helper.End{}
	remove = helper.End{Remove: true}
)

// A Keeper is the helper that would end a tree if its host died.
type Keeper interface {
	// Update changes the tree's Watch, and does not wait.
	Update(change func(*helper.Watch))
	// End returns nil once the tree is empty. It fills in the order's Tree.
	End(ctx context.Context, order helper.End) error
}

// A Handover runs the host's own steps in ending a tree, and hands to the tree's Keeper one that
// the host cannot take. A helper has descriptors of its own, and the privileges that the host had
// at first.
type Handover struct {
	keeper Keeper // nil if there is none
	user   int
}

// NewHandover is for a tree that is starting now. keeper may be nil.
func NewHandover(keeper Keeper) Handover { return Handover{keeper, os.Geteuid()} }

// WaitEmpty runs own, which waits until the tree is empty.
func (h Handover) WaitEmpty(ctx context.Context, own func(context.Context) error) error {
	return h.do(ctx, await, own)
}

// Remove runs own, which removes the empty tree's cgroup.
func (h Handover) Remove(ctx context.Context, own func(context.Context) error) error {
	return h.do(ctx, remove, own)
}

// do runs own, and gives the order if that fails. A host that has changed its user may not even
// see the members, so then it only gives the order.
func (h Handover) do(ctx context.Context, order helper.End, own func(context.Context) error) error {
	if h.keeper == nil {
		return own(ctx)
	}
	if os.Geteuid() != h.user {
		return h.keeper.End(ctx, order)
	}
	err := own(ctx)
	if err == nil || errors.Is(err, ctx.Err()) {
		return err
	}
	if order.Ladder == kill.Ladder && !backend.Shortage(err) {
		limited, cancel := context.WithTimeout(ctx, refusedLimit)
		defer cancel()
		if h.keeper.End(limited, order) == nil {
			return nil
		}
		return err
	}
	if keeperErr := h.keeper.End(ctx, order); keeperErr != nil {
		return errors.Join(err, keeperErr)
	}
	return nil
}

// Terminate takes a request through its steps, and waits until the tree is empty.
func (h Handover) Terminate(ctx context.Context, request *members.Request, step func(*members.Request) error, waitEmpty func(context.Context) error) error {
	defer request.End()
	return h.do(ctx, ask, func(ctx context.Context) error {
		for pause := minRequestPause; ; pause = min(2*pause, maxRequestPause) {
			before := request.Progress
			err := step(request)
			if h.keeper != nil && (request.Begun != before.Begun || len(request.Unasked) != len(before.Unasked)) {
				h.keeper.Update(func(w *helper.Watch) { w.Progress = request.Progress })
			}
			// With no keeper, a member that may not be signalled is for Kill to report.
			if err != nil && (h.keeper != nil || !errors.Is(err, syscall.EPERM)) {
				return err
			}
			if len(request.Unasked) == 0 {
				return waitEmpty(ctx)
			}
			if err := wait.Sleep(ctx, pause); err != nil {
				return err
			}
		}
	})
}

// Kill runs own, and outwaits a shortage of descriptors that no keeper makes up for.
func (h Handover) Kill(ctx context.Context, own func(context.Context) error) error {
	for {
		err := h.do(ctx, kill, own)
		if !backend.Shortage(err) || wait.Sleep(ctx, maxRequestPause) != nil {
			return err
		}
	}
}
