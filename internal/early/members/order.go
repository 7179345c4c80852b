//go:build unix

package members

import (
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
)

// An Order says which members must not be asked to exit at once. There are two kinds, and
// both usually exit unasked:
//
//   - A forwarder, such as npm, would ask its child a second time. It waits until the
//     children that it had have gone.
//   - A filter, such as tee, would take down the clean-up that writes to it, and lose what
//     it holds. It waits until its writers have gone and it has come to rest.
//
// A writer may in turn be waiting for its filter. So a filter is asked at half of the grace
// all the same, or near its end if it has no handler and is still being written to.
type Order struct {
	turns  map[proctable.ID]*turn
	policy Policy
	began  time.Time
}

// A turn is what one member waits for.
type turn struct {
	after   []proctable.ID
	filter  bool
	backlog bool // unread input counts as work

	effort int64     // a filter's
	moved  time.Time // when that last changed, or a writer was last alive
}

// NewOrder looks at members, which are about to be asked. root is the pid of theirs.
func NewOrder(members []proctable.Entry, root int, policy Policy) Order {
	o := Order{map[proctable.ID]*turn{}, policy, time.Now()}
	leftovers := !slices.ContainsFunc(members, func(m proctable.Entry) bool { return m.Pid == root })
	if len(members) > 1 {
		o.findFilters(members, leftovers)
	}
	if leftovers && policy.HostDead {
		o.findBacklogs(members)
	}
	if len(members) > 1 && !policy.RootFirst {
		o.findForwarders(members)
	}
	return o
}

// Defers reports whether the member is one of those that may have to wait.
func (o Order) Defers(id proctable.ID) bool { return o.turns[id] != nil }

// Divide sorts unasked into those whose turn has come and the others. The oldest are first,
// or a shell could see its command die and go on to the next, before it is asked itself.
func (o Order) Divide(unasked, living []proctable.Entry) (due, waiting []proctable.Entry) {
	alive := make(map[proctable.ID]proctable.Entry, len(living))
	for _, m := range living {
		alive[m.ID] = m
	}
	for _, m := range unasked {
		if now, ok := alive[m.ID]; ok && o.waits(now, alive) {
			waiting = append(waiting, m)
		} else {
			due = append(due, m)
		}
	}
	slices.SortFunc(due, byAge)
	return due, waiting
}

func (o Order) waits(m proctable.Entry, alive map[proctable.ID]proctable.Entry) bool {
	t := o.turns[m.ID]
	if t == nil {
		return false
	}
	held := slices.ContainsFunc(t.after, func(id proctable.ID) bool { return alive[id].Pid != 0 })
	if !t.filter {
		return held
	}
	if effort := proctable.Effort(m, 1); held || effort != t.effort || t.backlog && hasBacklog(m) {
		t.effort, t.moved = effort, time.Now()
	}
	limit := stop.Deferral(o.policy.Grace)
	if held && !m.Caught.Has(o.policy.Signal) {
		limit = stop.LastCall(o.policy.Grace)
	}
	return time.Since(t.moved) < stop.FilterRest && time.Since(o.began) < limit
}

func (o Order) findForwarders(members []proctable.Entry) {
	children := map[int][]proctable.ID{}
	for _, m := range members {
		if !o.Defers(m.ID) { // a filter may be waiting for its parent
			children[m.Parent] = append(children[m.Parent], m.ID)
		}
	}
	for _, m := range members {
		if children[m.Pid] != nil && !o.Defers(m.ID) && programOf(m).Forwards() {
			o.turns[m.ID] = &turn{after: children[m.Pid]}
		}
	}
}

// findFilters follows the output of each member that has a handler. A reader with a handler
// of its own may need the grace, and so is a filter only behind a shell or another filter.
// Among leftovers every reader is one: it may hold the root's output, and await the end of
// a pipe that an idle leftover keeps open.
func (o Order) findFilters(members []proctable.Entry, leftovers bool) {
	handles := func(m proctable.Entry) bool { return m.Caught.Has(o.policy.Signal) }
	if !leftovers && !slices.ContainsFunc(members, handles) {
		return
	}
	readers := map[proctable.PipeID][]proctable.Entry{}
	for _, m := range members {
		if input := proctable.PipeAt(m.Pid, 0); input != "" {
			readers[input] = append(readers[input], m)
		}
	}
	upstream := map[proctable.ID]bool{} // pipes can form a loop
	var follow func(writer proctable.Entry, anyReader bool)
	follow = func(writer proctable.Entry, anyReader bool) {
		upstream[writer.ID] = true
		defer delete(upstream, writer.ID)
		for _, output := range proctable.Outputs(writer.Pid) {
			for _, reader := range readers[output.Pipe] {
				if !output.Redirection || upstream[reader.ID] || handles(reader) && !anyReader {
					continue
				}
				if !o.Defers(reader.ID) {
					o.turns[reader.ID] = &turn{filter: true}
					follow(reader, true)
				}
				o.turns[reader.ID].after = append(o.turns[reader.ID].after, writer.ID)
			}
		}
	}
	for _, m := range members {
		if len(readers) > 0 && (leftovers || handles(m)) && !o.Defers(m.ID) {
			follow(m, leftovers || programOf(m).IsShell())
		}
	}
}

// findBacklogs finds the leftovers that have yet to read what the root wrote. The host waits
// for those, but may have died before it saw them.
func (o Order) findBacklogs(leftovers []proctable.Entry) {
	for _, m := range leftovers {
		if !o.Defers(m.ID) && hasBacklog(m) {
			o.turns[m.ID] = &turn{filter: true, backlog: true}
		}
	}
}

func hasBacklog(m proctable.Entry) bool {
	if pipe := proctable.PipeAt(m.Pid, 0); pipe == "" || pipe.IsPath() { // a look at a path can hang
		return false
	}
	return proctable.FlowAt(m.Pid, 0).Unread > 0
}

func programOf(m proctable.Entry) known.Process {
	return known.Process{Name: m.Name, Args: proctable.Arguments(m.Pid)}
}
