//go:build unix

package helper

import (
	"time"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

const (
	minPause = 250 * time.Microsecond
	maxPause = 25 * time.Millisecond

	// maxRest bounds the rest after a scan, which may have spanned a freeze.
	maxRest = 250 * time.Millisecond

	// maxKills is how many times, about ten seconds' worth, a helper kills a tree
	// that does not die. It counts kills and not time, since it may have been
	// stopped or starved for any length of time.
	maxKills = 400
)

// An update is news of one tree.
type update struct {
	Watch
	hostDead bool
}

// A source waits up to limit for news. It is not called again once it has told of the
// host's death.
type source func(limit time.Duration) (news []update, hostDead bool)

// endTrees acts on news until the host is dead and every tree is over. hold finds a
// tree, and answer hears of one that is empty on the host's order.
func endTrees(next source, hold func(*Watch) heldTree, answer func(ticket int)) {
	endings := map[int]*ending{} // by slot
	var pause time.Duration
	var due time.Time // of the next round
	for hostDead := false; !hostDead || len(endings) > 0; {
		var news []update
		switch {
		case hostDead:
			rawfile.Sleep(max(time.Until(due), 0))
		case len(endings) == 0:
			news, hostDead = next(forever)
		default:
			news, hostDead = next(time.Until(due))
		}
		for _, u := range news {
			apply(endings, &u, hold)
			pause, due = minPause, time.Time{}
		}
		if len(endings) > 0 && time.Until(due) <= 0 {
			rest := max(pause, round(endings, answer))
			pause, due = min(2*pause, maxPause), time.Now().Add(rest)
		}
	}
}

func apply(endings map[int]*ending, u *update, hold func(*Watch) heldTree) {
	e := endings[u.Slot]
	if e != nil && u.Action == Hold && !u.hostDead { // the host has forgotten the tree
		e.request.End()
		delete(endings, u.Slot)
		e = nil
	}
	if e == nil && (u.Action != Hold || u.hostDead) {
		if tree := hold(&u.Watch); tree != nil {
			e = &ending{tree: tree, request: members.Request{Policy: u.Policy, Tree: tree.members()}}
			endings[u.Slot] = e
		}
	}
	if e != nil {
		e.take(u)
	}
}

// round takes every tree one step further, and returns how long the next round
// can wait. One scan serves all trees, and is followed by as long a rest.
func round(endings map[int]*ending, answer func(ticket int)) time.Duration {
	began := time.Now()
	refresh(endings)
	scanning := min(time.Since(began), maxRest)
	idle := time.Hour
	for slot, e := range endings {
		if e.step() {
			idle = min(idle, e.idle())
			continue
		}
		delete(endings, slot)
		e.request.End()
		if e.hostDead || e.Action == Dispose {
			e.tree.remove()
		}
		if !e.hostDead && e.kills < maxKills {
			answer(e.Ticket)
		}
	}
	if len(endings) == 0 {
		return 0
	}
	return max(idle, scanning)
}

// An ending is a tree on its way down the ladder.
type ending struct {
	update
	tree    heldTree
	request members.Request

	hostDied time.Time
	asked    time.Time // when the request was first tried
	kills    int
}

func (e *ending) take(u *update) {
	if e.update = *u; e.asked.IsZero() {
		e.request.Progress = u.Progress
	}
	if u.hostDead {
		e.hostDied = time.Now()
		e.request.HostDead, e.request.SkipRoot = true, u.DeathSignal == u.Signal
	}
}

// A phase is a rung of the ladder.
type phase int

const (
	waiting phase = iota
	asking
	killing
)

// phase also returns how long the phase has still to run. The grace begins with
// the request, so a helper that was held up skips neither.
func (e *ending) phase() (phase, time.Duration) {
	linger := e.Linger - time.Since(e.hostDied)
	switch {
	case e.Action >= Kill:
		return killing, 0
	case !e.hostDead && e.Action == Ask:
		return asking, forever
	case !e.hostDead:
		return waiting, forever
	case linger > 0 && !e.request.Begun:
		return waiting, linger
	case e.Grace > 0 && e.asked.IsZero():
		return asking, e.Grace
	case time.Since(e.asked) < e.Grace:
		return asking, e.Grace - time.Since(e.asked)
	}
	return killing, 0
}

// step reports whether there is more to do.
func (e *ending) step() bool {
	if e.tree.empty() {
		return false
	}
	switch phase, _ := e.phase(); {
	case phase == killing:
		e.kills++
		e.tree.kill()
	case phase == asking && e.asked.IsZero():
		e.tree.ask(&e.request)
		e.asked = time.Now()
	case phase == asking && !e.request.Done():
		e.tree.ask(&e.request)
	}
	return e.kills < maxKills
}

// idle returns how long the tree needs no attention.
func (e *ending) idle() time.Duration {
	phase, left := e.phase()
	if !toldOfEnd(e.tree.members()) || phase == asking && (e.asked.IsZero() || !e.request.Done()) {
		return 0
	}
	return left
}
