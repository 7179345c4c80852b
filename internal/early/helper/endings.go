//go:build unix

package helper

import (
	"time"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
	"github.com/goproctree/go-proctree/internal/early/stop"
)

// endings are the trees that a helper is ending. It has one thread for them all, so it works in
// rounds: one scan of the process table, one step for each tree, and a rest. A step is a test for
// emptiness, and then whatever the tree's rung calls for.
type endings struct {
	answer func(Ended) // hears of a tree that a living host has had ended

	trees map[int]*ending
	due   time.Time     // of the next round
	pause time.Duration // the least rest, which grows from each change on
}

// An ending is a tree on its way down a ladder.
type ending struct {
	tree    heldTree
	request members.Request
	order   End
	job     int           // the Fate's
	linger  time.Duration // the wait if nobody in that job answers Ctrl-C

	rung  stop.Rung
	limit time.Duration // of the rung
	began time.Time     // after its first step; zero until then
	kills int
}

// begin puts a tree on the order's ladder. One that is on a ladder already goes no rung back.
func (all *endings) begin(w *Watch, hold func(*Watch) heldTree, order End) *ending {
	e := all.trees[w.Tree]
	if e == nil {
		tree := hold(w)
		if tree == nil {
			return nil
		}
		if e = (&ending{tree: tree, request: members.Request{Policy: w.Policy.Request, Tree: tree.members()}}); all.trees == nil {
			all.trees = map[int]*ending{}
		}
		all.trees[w.Tree] = e
	}
	if e.rung < stop.Ask {
		e.request.Progress = w.Progress
	}
	e.order = order
	e.moveAfter(e.rung - 1)
	all.due, all.pause = time.Time{}, minPause
	return e
}

// beginForDead is begin for a tree whose host has died.
func (all *endings) beginForDead(w *Watch, hold func(*Watch) heldTree, host hostProcess) {
	p := &w.Policy
	ladder := w.Fate.Ladder(stop.Ladder{Wait: p.Linger, Grace: p.Request.Grace}, func() bool { return host.mayBeInterrupted(w.Fate.OnTerminal) })
	if w.Begun {
		ladder.Wait = 0
	}
	if e := all.begin(w, hold, End{Tree: w.Tree, Ladder: ladder, Remove: true}); e != nil {
		e.request.HostDead, e.request.SkipRoot = true, p.DeathSignal == p.Request.Signal
		e.job, e.linger = w.Fate.Job, p.Linger
	}
}

// separate takes out of the host's whole program, if that is being ended, what belongs to its
// other trees and helpers. Those have their own ladders.
func (all *endings) separate() {
	for _, whole := range all.trees {
		program, ok := whole.tree.(*scannedTree)
		if !ok || !program.members().IsProgram() {
			continue
		}
		program.members().Disown(func() []int {
			refresh(all.trees)
			others := members.BereavedHelpers(program.living)
			for _, e := range all.trees {
				if e != whole {
					others = append(others, e.tree.pids()...)
				}
			}
			return others
		})
	}
}

func (all *endings) drop(tree int) {
	if e := all.trees[tree]; e != nil {
		e.request.End()
		delete(all.trees, tree)
	}
}

func (all *endings) rung(tree int) stop.Rung {
	if e := all.trees[tree]; e != nil {
		return e.rung
	}
	return stop.Running
}

// finish returns when every tree is over.
func (all *endings) finish() {
	all.separate()
	for len(all.trees) > 0 {
		rawfile.Sleep(max(time.Until(all.due), 0))
		all.advance()
	}
}

// advance runs a round, if one is due. The scan is followed by as long a rest.
func (all *endings) advance() {
	if len(all.trees) == 0 || time.Until(all.due) > 0 {
		return
	}
	began := time.Now()
	refresh(all.trees)
	scanning, idle := min(time.Since(began), maxRest), time.Hour
	for tree, e := range all.trees {
		if e.step() {
			idle = min(idle, e.idle())
			continue
		}
		if all.drop(tree); e.order.Remove {
			e.tree.remove()
		}
		if !e.request.HostDead && e.kills < maxKills {
			all.answer(Ended{Tree: tree, Removed: e.order.Remove})
		}
	}
	all.due, all.pause = time.Now().Add(max(all.pause, idle, scanning)), min(2*all.pause, maxPause)
}

func (e *ending) moveAfter(rung stop.Rung) {
	e.rung, e.limit = e.order.Next(rung)
	e.began = time.Time{}
}

// step reports whether there is more to do.
func (e *ending) step() bool {
	if e.tree.empty() {
		return false
	}
	if e.rung == stop.Wait && e.job != 0 && !mayAnswerInterrupt(e.tree, e.job) {
		e.limit = min(e.limit, e.linger)
	}
	if e.rung != stop.Kill && !e.began.IsZero() && time.Since(e.began) >= e.limit {
		e.moveAfter(e.rung)
	}
	switch {
	case e.rung == stop.Kill:
		e.kills++
		e.tree.kill()
	case e.rung == stop.Ask && (e.began.IsZero() || !e.request.Done()):
		e.tree.ask(&e.request)
	}
	if e.began.IsZero() {
		e.began = time.Now()
	}
	return e.kills < maxKills
}

// idle returns how long the tree needs no attention.
func (e *ending) idle() time.Duration {
	if !toldOfEnd(e.tree.members()) || e.rung == stop.Kill || e.rung == stop.Ask && !e.request.Done() {
		return 0
	}
	return e.limit - time.Since(e.began)
}
