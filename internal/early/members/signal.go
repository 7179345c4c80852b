//go:build unix

package members

import (
	"slices"
	"strconv"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// Signal sends sig to every living member, once.
func (t *Tree) Signal(sig syscall.Signal) error {
	members, err := t.Members()
	if err != nil {
		return err
	}
	return t.Send(members, sig)
}

// Send sends sig to members, fresh from a scan, in their order. Those in a group that holds no
// others get it through the group, which also reaches a child that is being forked.
func (t *Tree) Send(members []proctable.Entry, sig syscall.Signal) error {
	_, err := t.sendAll(members, sig)
	return err
}

// sendAll is Send, with the results of sendEach.
func (t *Tree) sendAll(members []proctable.Entry, sig syscall.Signal) (missed []proctable.Entry, first error) {
	tried, reached := map[int]bool{}, map[int]bool{}
	for i, m := range members {
		if !tried[m.Group] {
			tried[m.Group], reached[m.Group] = true, t.sendGroup(m.Group, members[i:], sig)
		}
		if !reached[m.Group] {
			more, err := t.sendEach(members[i:i+1], sig)
			if missed = append(missed, more...); first == nil {
				first = err
			}
		}
	}
	return missed, first
}

// sendGroup signals a whole group if one of members still holds its number.
// It reports false on any error: macOS answers EPERM for a group of zombies, so
// only a member's own answer tells whether it may be signalled.
func (t *Tree) sendGroup(group int, members []proctable.Entry, sig syscall.Signal) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	holdsNumber := func(m proctable.Entry) bool {
		if m.Group != group {
			return false
		}
		e, err := t.Table.Lookup(m.Pid)
		return err == nil && e.ID == m.ID && e.Group == group || group == t.Root.Pid && t.exists(t.Root)
	}
	return t.isWhole(group) && slices.ContainsFunc(members, holdsNumber) && t.Table.SignalGroup(group, sig) == nil
}

// isWhole reports whether a group holds nothing but members.
func (t *Tree) isWhole(group int) bool {
	if t.descent != nil {
		return t.descent.groups[group]
	}
	return group == t.Root.Pid && group != 0 && t.group != groupLost && !t.groupShared
}

// IsStray reports whether no signal to a group will reach e.
func (t *Tree) IsStray(e proctable.Entry) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.isWhole(e.Group)
}

// sendEach tries every member, and returns those that it could not reach, with
// the first one's reason.
func (t *Tree) sendEach(members []proctable.Entry, sig syscall.Signal) (missed []proctable.Entry, first error) {
	for _, m := range members {
		err := t.Table.Signal(m.ID, sig)
		if err == nil || proctable.Gone(err) {
			continue
		}
		if missed = append(missed, m); first == nil {
			first = &signalError{m, err}
		}
	}
	return missed, first
}

type signalError struct {
	member proctable.Entry
	cause  error
}

func (e *signalError) Error() string {
	return "signalling process " + strconv.Itoa(e.member.Pid) + " " + strconv.Quote(e.member.Name) + ": " + e.cause.Error()
}

func (e *signalError) Unwrap() error { return e.cause }

// InCgroup returns a Tree that serves only to signal the members of a cgroup,
// which lists them itself. Its token is the one in the cgroup's name.
func InCgroup(path string, root proctable.ID, keep known.Keep) *Tree {
	return &Tree{Table: proctable.System, Root: root, Token: marker.OfCgroup(path), Sieve: known.Sieve{Keep: keep}, group: groupLost}
}
