//go:build unix

package helperctl

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/wait"
)

const (
	// A request that has members waiting looks at the tree at growing intervals.
	minRequestPause = time.Millisecond
	maxRequestPause = 25 * time.Millisecond

	// refusedPatience is how long a helper of the host's own user gets to kill a
	// member that the host may not signal. It seldom can.
	refusedPatience = time.Second
)

// An Agent is a helper that can end a tree while its host lives.
type Agent interface {
	// Note says whom the host has asked to exit.
	Note(members.Progress)

	// Do gives an order, and returns nil once the tree is empty.
	Do(context.Context, helper.Action) error
}

// A Deputy runs the host's steps in ending a tree, and hands to an Agent those that
// the host cannot take. A helper has descriptors of its own, and the privileges
// that the host had at first.
type Deputy struct {
	agent Agent // nil if there is none
	user  int
}

// NewDeputy returns the deputy of a tree that is starting now. agent may be nil.
func NewDeputy(agent Agent) Deputy { return Deputy{agent, os.Geteuid()} }

// Do runs own, which does what action stands for, and has the agent take over if
// that fails. A host that has changed its user may not even see the members, so
// then the agent goes first.
func (d Deputy) Do(ctx context.Context, action helper.Action, own func(context.Context) error) error {
	if d.agent == nil {
		return own(ctx)
	}
	if os.Geteuid() != d.user {
		return d.agent.Do(ctx, action)
	}
	err := own(ctx)
	if err == nil || errors.Is(err, ctx.Err()) {
		return err
	}
	if action >= helper.Kill && !backend.Shortage(err) {
		limited, cancel := context.WithTimeout(ctx, refusedPatience)
		defer cancel()
		if d.agent.Do(limited, action) == nil {
			return nil
		}
		return err
	}
	if agentErr := d.agent.Do(ctx, action); agentErr != nil {
		return errors.Join(err, agentErr)
	}
	return nil
}

// Terminate takes a request through its steps, and waits until the tree is empty.
func (d Deputy) Terminate(ctx context.Context, request *members.Request, step func(*members.Request) error, waitEmpty func(context.Context) error) error {
	defer request.End()
	return d.Do(ctx, helper.Ask, func(ctx context.Context) error {
		for pause := minRequestPause; ; pause = min(2*pause, maxRequestPause) {
			before := request.Progress
			err := step(request)
			if d.agent != nil && (request.Begun != before.Begun || len(request.Unasked) != len(before.Unasked)) {
				d.agent.Note(request.Progress)
			}
			// With no agent, a member that may not be signalled is for Kill to report.
			if err != nil && (d.agent != nil || !errors.Is(err, syscall.EPERM)) {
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

// Kill runs kill, and outwaits a shortage of descriptors that no agent makes up for.
func (d Deputy) Kill(ctx context.Context, kill func(context.Context) error) error {
	for {
		err := d.Do(ctx, helper.Kill, kill)
		if !backend.Shortage(err) || wait.Sleep(ctx, maxRequestPause) != nil {
			return err
		}
	}
}
