//go:build unix

package helper

import (
	"time"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

const maxSlots = 1 << 22

// runGuard listens until the host is gone, and then ends its trees.
//
// The socket closes only when the host and every child it was forking have
// exited or reached their exec. So by then each root is in its cgroup, or about
// to show its marker, and all that the host wrote beforehand has been read.
func runGuard(host rawfile.FD) {
	prepare(Guard)
	l := newListener(host)
	detach(host)
	ReserveThreads(idleThreads)
	if Send(host, &Hello{}) != nil {
		return
	}
	answer := func(ticket int) { _ = Send(host, &Done{ticket}) }
	endTrees(l.news, holdWatched, answer)
	endTrees(l.parting.finish, holdWatched, answer)
}

func updates(frames ...[]byte) (all []update) {
	for _, frame := range frames {
		var u update
		if decode(frame, &u.Watch) == nil {
			all = append(all, u)
		}
	}
	return all
}

// holdWatched returns the tree that w describes, or nil if it describes none.
func holdWatched(w *Watch) heldTree {
	if w.Cgroup != "" {
		return newCgroupTree(w)
	}
	if w.Token == "" && w.Root.Pid == 0 {
		return nil
	}
	tree := &members.Tree{Table: proctable.System, Root: w.Root, Token: w.Token, Stamp: w.Stamp, Sieve: known.Sieve{Keep: w.Keep}}
	tree.Remember(w.Members)
	tree.RememberAncestors(w.Ancestors)
	if w.RootReaped {
		tree.RootReaped()
	}
	return newScannedTree(tree)
}

// A listener has the last Watch for each slot. It keeps them encoded, in reused
// memory, so that the guard does not grow or collect garbage.
type listener struct {
	inbox
	slots   [][]byte
	parting parting
}

func newListener(host rawfile.FD) *listener {
	process := findHost()
	return &listener{inbox: inbox{host: host, process: process}, parting: parting{host: process}}
}

// news is the guard's [source]. While the host lives, it gives only the Watches that
// have an order or replace one.
func (l *listener) news(limit time.Duration) (news []update, hostDead bool) {
	orders := func(frame []byte) bool { return frame != nil && Action(getNumber(frame[numberSize:])) != Hold }
	open := l.receive(limit, func(frame []byte) {
		if len(frame) < 2*numberSize || uint64(getNumber(frame)) >= maxSlots {
			return
		}
		slot := int(getNumber(frame))
		for slot >= len(l.slots) {
			l.slots = append(l.slots, nil)
		}
		if orders(frame) || orders(l.slots[slot]) {
			news = append(news, updates(frame)...)
		}
		l.slots[slot] = append(l.slots[slot][:0], frame...)
	})
	if open {
		return news, false
	}
	return l.parting.begin(updates(l.slots...)), true
}
