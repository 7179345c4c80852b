//go:build darwin || freebsd || linux || netbsd || openbsd

package attached

import (
	"context"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/environ"
)

const (
	// A tree with a member younger than this may be forking right now.
	breedingAge = 500 * time.Millisecond

	// freezeRounds bounds the chase of members that fork although they have been stopped.
	freezeRounds = 16
)

// Terminate implements [driver.Backend]. It leaves a member that may not be signalled
// for Kill to report.
func (t *Tree) Terminate(ctx context.Context) error {
	if t.refusal != nil {
		return t.refusal
	}
	request := &members.Request{Policy: helperctl.Policy(t.cfg, t.request).Request, Tree: t.tree}
	return helperctl.NewHandover(nil).Terminate(ctx, request, t.ask, t.tree.WaitEmpty)
}

// ask takes one step of a request. It does not freeze a quiet tree, whose shell would take that
// for Ctrl-Z.
func (t *Tree) ask(request *members.Request) error {
	if !request.Begun {
		living, _, err := t.tree.StampAll()
		if err == nil && t.breeding(living) && !t.atRest(living) {
			defer t.freeze()()
		}
	}
	living, err := t.tree.Members() // after a failure, those that were known, and may be frozen
	_ = request.Step(living)
	return err
}

// Kill implements [driver.Backend].
func (t *Tree) Kill(ctx context.Context) error {
	if t.refusal != nil {
		return t.refusal
	}
	living, _, _ := t.tree.StampAll() // the kill reports a table that cannot be read
	// One group dies at one stroke. Members killed in turn could answer each other's deaths.
	targets := t.tree.WithoutHelpers(living)
	if t.breeding(living) || slices.ContainsFunc(targets, func(m proctable.Entry) bool { return m.Group != targets[0].Group || t.tree.IsStray(m) }) {
		defer t.freeze()()
	}
	return t.tree.Kill(ctx)
}

// breeding takes members with the youngest last.
func (t *Tree) breeding(living []proctable.Entry) bool {
	if len(living) == 0 {
		return false
	}
	_, started := t.describe(living[len(living)-1].Pid) // zero if it has gone already
	return started.IsZero() || time.Since(started) < breedingAge
}

// atRest reports whether every child to come will bear the stamp, which makes a freeze
// needless. A fork that began before its parent was stamped would not.
func (t *Tree) atRest(stamped []proctable.Entry) bool {
	for _, m := range stamped {
		if e, err := t.tree.Table.Lookup(m.Pid); err != nil || !e.Asleep {
			return false
		}
	}
	now, all, _ := t.tree.StampAll()
	return all && slices.Equal(members.IDs(now), members.IDs(stamped))
}

// freeze stops the members, and the children that they had meanwhile. A parent
// that died first would orphan a child that nothing else ties to the tree. The
// caller kills or continues them all, and then calls done.
//
// The guard hears of each member before it is stopped, and finishes the ladder if
// the host dies meanwhile. Without a guard, nothing is frozen.
func (t *Tree) freeze() (done func()) {
	guard, err := helperctl.OpenGuard(t.cfg, t.request)
	if err != nil || !guard.Active() {
		return func() {}
	}
	t.frozen.Lock()
	token, rounds := environ.NewToken(), 0 // a token that nothing bears, and no root whose group would count
	var all []proctable.ID
	_ = t.tree.Suspend(context.Background(), func(fresh []proctable.Entry) []proctable.Entry {
		fresh = t.tree.WithoutHelpers(fresh)
		all = append(all, members.IDs(fresh)...)
		describe := func(w *helper.Watch) { w.Token, w.Members, w.Policy.Keep.Root = token, all, t.tree.Root.Pid }
		if rounds++; rounds > freezeRounds || guard.Set(context.Background(), describe) != nil || !guard.Active() {
			return nil
		}
		return fresh
	})
	_, _, _ = t.tree.StampAll()
	return func() {
		guard.Close()
		t.frozen.Unlock()
	}
}
