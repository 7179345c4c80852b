//go:build unix

package members

import (
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// An Order says which members must not be asked to exit at once. There are two kinds, and
// both usually exit unasked:
//
//   - A forwarder, such as npm, would ask its child a second time. It waits until the
//     children that it had have gone.
//   - A filter, such as tee, would take down the clean-up that writes to it. It waits until
//     those writers have gone, and has the first half of the grace to finish their output.
type Order struct {
	awaited map[proctable.ID][]proctable.ID
	filters map[proctable.ID]bool
	halfway time.Time
}

// NewOrder looks at members, which are about to be asked.
func NewOrder(members []proctable.Entry, policy Policy) Order {
	o := Order{map[proctable.ID][]proctable.ID{}, map[proctable.ID]bool{}, time.Now().Add(policy.Grace / 2)}
	if len(members) < 2 {
		return o
	}
	o.findFilters(members, policy.Signal)
	if !policy.RootFirst {
		o.findForwarders(members)
	}
	return o
}

// Defers reports whether the member is one of those that may have to wait.
func (o Order) Defers(id proctable.ID) bool { return o.awaited[id] != nil }

// Divide sorts unasked into those whose turn has come and the others. The oldest are first,
// or a shell could see its command die and go on to the next, before it is asked itself.
func (o Order) Divide(unasked, living []proctable.Entry) (due, waiting []proctable.Entry) {
	alive, early := setOf(IDs(living)), time.Now().Before(o.halfway)
	for _, m := range unasked {
		if early && o.filters[m.ID] || slices.ContainsFunc(o.awaited[m.ID], func(id proctable.ID) bool { return alive[id] }) {
			waiting = append(waiting, m)
		} else {
			due = append(due, m)
		}
	}
	slices.SortFunc(due, func(a, b proctable.Entry) int {
		if a.Start != b.Start {
			return int(max(min(a.Start-b.Start, 1), -1))
		}
		return a.Pid - b.Pid
	})
	return due, waiting
}

func (o Order) findForwarders(members []proctable.Entry) {
	children := map[int][]proctable.ID{}
	for _, m := range members {
		if !o.filters[m.ID] { // which may be waiting for its parent
			children[m.Parent] = append(children[m.Parent], m.ID)
		}
	}
	for _, m := range members {
		if children[m.Pid] != nil && programOf(m).Forwards() {
			o.awaited[m.ID] = append(o.awaited[m.ID], children[m.Pid]...)
		}
	}
}

// findFilters follows the output of each member that has a handler. A reader with a handler
// of its own may need the grace, and so is a filter only behind a shell or another filter.
func (o Order) findFilters(members []proctable.Entry, sig syscall.Signal) {
	handles := func(m proctable.Entry) bool { return m.Caught.Has(sig) }
	if !slices.ContainsFunc(members, handles) {
		return
	}
	readers := map[proctable.PipeID][]proctable.Entry{}
	for _, m := range members {
		if input := proctable.PipeAt(m.Pid, 0); input != "" {
			readers[input] = append(readers[input], m)
		}
	}
	upstream := map[proctable.ID]bool{} // pipes can form a loop
	var follow func(writer proctable.Entry, fragile bool)
	follow = func(writer proctable.Entry, fragile bool) {
		upstream[writer.ID] = true
		defer delete(upstream, writer.ID)
		for _, output := range proctable.Outputs(writer.Pid) {
			for _, reader := range readers[output.Pipe] {
				if !output.Inherited || upstream[reader.ID] || handles(reader) && !fragile {
					continue
				}
				if o.awaited[reader.ID] = append(o.awaited[reader.ID], writer.ID); !o.filters[reader.ID] {
					o.filters[reader.ID] = true
					follow(reader, true)
				}
			}
		}
	}
	for _, m := range members {
		if len(readers) > 0 && handles(m) && !o.filters[m.ID] {
			follow(m, programOf(m).IsShell())
		}
	}
}

func programOf(m proctable.Entry) known.Process {
	return known.Process{Name: m.Name, Args: proctable.Arguments(m.Pid)}
}
