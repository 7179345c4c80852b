//go:build unix

package members

import (
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
)

// A Policy says how a tree is asked to exit.
type Policy struct {
	Signal syscall.Signal
	Grace  time.Duration

	// RootFirst leaves a member unasked while its parent is alive, for that may
	// pass the request on.
	RootFirst bool

	// HostDead says that a helper asks, in the place of a host that has died.
	HostDead bool
}

// Progress is how far a Request has come. Another process can go on from there.
type Progress struct {
	Begun   bool
	Unasked []proctable.ID
}

// Done reports whether everybody has been asked.
func (p Progress) Done() bool { return p.Begun && len(p.Unasked) == 0 }

// A Request asks each member of a tree to exit, once. Its members are those of
// its first step: a process started in answer, to clean up, is not asked.
//
// Some members wait for others, as their [Order] says. Those of a nested tree are left to
// their own host or its helper, until half of the grace has passed. The host and the helpers all
// go by this one type. Call End when the grace is over.
type Request struct {
	Policy
	Progress
	Tree *Tree

	// SkipRoot says that the root has had the signal from elsewhere.
	SkipRoot bool

	began   time.Time
	order   Order
	nested  map[proctable.ID]bool
	notices notices
	leader  pausedLeader
}

// Step asks those whose turn has come. living are the tree's members, fresh from
// a scan. One that cannot be signalled gives an error, and stays unasked.
func (r *Request) Step(living []proctable.Entry) error {
	if len(living) == 0 {
		r.Unasked = nil
		return nil
	}
	members, helpers := r.Tree.splitHelpers(living)
	first := r.began.IsZero()
	if first {
		r.begin(members, helpers)
	}
	members, paused := r.leader.setAside(members)
	due, waiting := r.triage(members, len(helpers) > 0)

	send := r.Tree.sendEach
	if len(due) == len(members) && paused == nil {
		send = r.Tree.sendAll
	}
	r.notices.post(due)
	missed, err := send(due, r.Signal)
	r.notices.withdraw(missed)
	r.Unasked = append(IDs(append(waiting, missed...)), paused...)

	// A stopped member can act on no request, whoever sends it.
	switch {
	case !first:
		_, _ = r.Tree.sendEach(due, syscall.SIGCONT)
	case paused != nil:
		_, _ = r.Tree.sendEach(append(members, helpers...), syscall.SIGCONT)
	default:
		_ = r.Tree.Send(living, syscall.SIGCONT)
	}
	return err
}

// End releases what the request holds.
func (r *Request) End() { r.notices.close() }

func (r *Request) begin(members, helpers []proctable.Entry) {
	r.began, r.nested = time.Now(), r.Tree.nestedAmong(members, helpers)
	if !r.Begun {
		r.Begun, r.Unasked = true, IDs(members)
	}
	if r.SkipRoot {
		r.Unasked = slices.DeleteFunc(r.Unasked, func(id proctable.ID) bool { return id == r.Tree.Root })
	}
	// The children of a whole program may show no mark of it, so the first to come asks them.
	elsewhere := map[proctable.ID]bool{}
	if r.notices.wanted = len(helpers) > 0 || r.Tree.program != nil || enclosed(); r.notices.wanted {
		r.Unasked = slices.DeleteFunc(r.Unasked, func(id proctable.ID) bool {
			elsewhere[id] = r.notices.postedElsewhere(id)
			return elsewhere[id]
		})
	}
	r.leader = r.pauseLeader(members)
	r.order = NewOrder(members, r.Tree.Root.Pid, r.Policy)

	// An enclosing tree must leave alone those that were asked before, and those that wait their turn.
	unasked := setOf(r.Unasked)
	r.notices.post(slices.DeleteFunc(slices.Clone(members), func(m proctable.Entry) bool {
		return elsewhere[m.ID] || unasked[m.ID] && (!r.order.Defers(m.ID) || r.nested[m.ID])
	}))
}

// triage sorts the unasked into those to ask now and later.
func (r *Request) triage(members []proctable.Entry, innerHelper bool) (due, waiting []proctable.Entry) {
	unasked, alive, innerOwner := setOf(r.Unasked), map[int]bool{}, innerHelper
	for _, m := range members {
		alive[m.Pid] = !r.RootFirst || m.Pid != r.Tree.Root.Pid || !IsHelper(m) // a terminal's leader passes nothing on
		innerOwner = innerOwner || !r.nested[m.ID]
	}
	early := time.Since(r.began) < stop.Deferral(r.Grace)
	leftToOwner := early
	if r.Tree.hasKnownHost(members) { // which passes the request on, and posts no notice, as it knows of no tree around it
		leftToOwner = time.Since(r.began) < stop.LastCall(r.Grace)
	}
	for _, m := range members {
		switch nested := r.nested[m.ID]; {
		case !unasked[m.ID], nested && r.notices.postedElsewhere(m.ID):
		case leftToOwner && nested && innerOwner, early && r.RootFirst && alive[m.Parent]:
			waiting = append(waiting, m)
		default:
			due = append(due, m)
		}
	}
	due, deferred := r.order.Divide(due, members)
	return due, append(waiting, deferred...)
}

// IDs returns the IDs of entries.
func IDs(entries []proctable.Entry) []proctable.ID {
	ids := make([]proctable.ID, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return ids
}

// Pids returns the pids of entries.
func Pids(entries []proctable.Entry) []int {
	pids := make([]int, len(entries))
	for i, e := range entries {
		pids[i] = e.Pid
	}
	return pids
}

func setOf(ids []proctable.ID) map[proctable.ID]bool {
	set := make(map[proctable.ID]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}
