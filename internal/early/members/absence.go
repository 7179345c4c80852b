//go:build unix

package members

import (
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// allowForAbsence follows a scan that began at the given time. If the root was last
// looked for long ago and has gone since, a group with its number may be a stranger's.
func (t *Tree) allowForAbsence(began time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.looked.IsZero() {
		began = t.looked
	}
	if t.group != rootHoldsGroup || time.Since(began) <= proctable.MaxAbsence {
		return
	}
	if e, err := t.Table.Lookup(t.Root.Pid); proctable.Gone(err) || err == nil && !e.MayBe(t.Root) {
		t.group = membersHoldGroup
	}
}

// NoteLook records when the root was looked for, or started.
func (t *Tree) NoteLook(at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.looked = at
}

// keptNumbers returns a test of whether a group's or session's number stayed reserved
// throughout the scan that gave entries: some process had it before, and has it still.
// If the root's did not, the test gives up the root's claim.
func (t *Tree) keptNumbers(entries []proctable.Entry) func(number int) bool {
	answers := map[int]bool{}
	return func(number int) bool {
		if kept, asked := answers[number]; asked {
			return kept
		}
		holds := func(e proctable.Entry) bool { return e.Pid == number || e.Group == number || e.Session == number }
		kept := number == t.Root.Pid && t.exists(t.Root) || slices.ContainsFunc(entries, func(e proctable.Entry) bool {
			if e.Late || !holds(e) {
				return false
			}
			now, err := t.Table.Lookup(e.Pid)
			return err == nil && now.Is(e.ID) && holds(now)
		})
		if answers[number] = kept; !kept && number == t.Root.Pid {
			t.group = max(t.group, membersHoldGroup)
		}
		return kept
	}
}
