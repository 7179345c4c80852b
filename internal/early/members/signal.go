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

// Send sends sig to members, fresh from a scan. Those in the root's group get it
// through the group, which also reaches a child that is being forked.
func (t *Tree) Send(members []proctable.Entry, sig syscall.Signal) error {
	_, err := t.sendAll(members, sig)
	return err
}

// sendAll is Send, with the results of sendEach.
func (t *Tree) sendAll(members []proctable.Entry, sig syscall.Signal) (missed []proctable.Entry, first error) {
	if t.sendGroup(members, sig) {
		members = slices.DeleteFunc(slices.Clone(members), func(e proctable.Entry) bool { return e.Group == t.Root.Pid })
	}
	return t.sendEach(members, sig)
}

// sendGroup signals the root's group if one of members still holds its number.
// It reports false on any error: macOS answers EPERM for a group of zombies, so
// only a member's own answer tells whether it may be signalled.
func (t *Tree) sendGroup(members []proctable.Entry, sig syscall.Signal) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.group == groupLost || t.groupShared || t.Root.Pid == 0 {
		return false
	}
	held := slices.ContainsFunc(members, func(m proctable.Entry) bool {
		if m.Group != t.Root.Pid {
			return false
		}
		e, err := t.Table.Lookup(m.Pid)
		return err == nil && e.ID == m.ID && e.Group == m.Group || t.exists(t.Root)
	})
	return held && t.Table.SignalGroup(t.Root.Pid, sig) == nil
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
