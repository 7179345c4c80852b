//go:build unix

package helper

import (
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/rawfile"
	"github.com/goproctree/go-proctree/internal/early/stop"
)

// runGuard keeps all of a host's trees.
//
// The socket closes only when the host and every child it was forking have
// exited or reached their exec. So by then each root is in its cgroup, or about
// to show its marker, and all that the host wrote beforehand has been read.
func runGuard(host rawfile.FD) {
	prepare(Guard)
	k := newKeeper(host, findHost(), holdWatched, func(e Ended) { _ = Send(host, &e) })
	detach(host)
	ReserveThreads(idleThreads)
	if Send(host, &Hello{}) == nil {
		k.run()
	}
}

// A keeper ends trees when their host says so, or has died.
type keeper struct {
	inbox
	endings
	hold func(*Watch) heldTree // nil for a Watch that describes no tree

	// bereaved, if not nil, is called for each tree that the host's death is about to end.
	bereaved func(*Watch)

	// The last Watch of each tree stays encoded, in reused memory, so that a helper does not
	// grow or collect garbage.
	watches map[int][]byte
	unused  [][]byte
}

func newKeeper(socket rawfile.FD, host hostProcess, hold func(*Watch) heldTree, answer func(Ended)) *keeper {
	return &keeper{inbox: inbox{socket: socket, host: host}, endings: endings{answer: answer}, hold: hold, watches: map[int][]byte{}}
}

// run returns when the host has gone, and every tree is over or let go.
func (k *keeper) run() {
	for k.receive(k.untilDue(), k.obey) {
		k.advance()
	}
	var watches []*Watch
	for tree := range k.watches {
		watches = append(watches, k.watch(tree))
	}
	kept := k.part(watches)
	k.finish()
	for _, w := range k.host.outlast(kept) {
		k.bereave(w)
	}
	k.finish()
}

func (k *keeper) obey(frame []byte) {
	kind, tree := heading(frame)
	switch known := k.watches[tree]; {
	case kind == kindWatch:
		if last := len(k.unused) - 1; known == nil && last >= 0 {
			known, k.unused = k.unused[last], k.unused[:last]
		}
		k.watches[tree] = append(known[:0], frame...)
	case known == nil:
	case kind == kindForget:
		k.drop(tree)
		k.unused = append(k.unused, known)
		delete(k.watches, tree)
	case kind == kindEnd:
		var order End
		if decode(frame, &order) == nil {
			k.begin(k.watch(tree), k.hold, order)
		}
	}
}

// watch returns the last word on a tree. One that is garbled describes none.
func (k *keeper) watch(tree int) *Watch {
	w := new(Watch)
	if decode(k.watches[tree], w) != nil {
		return &Watch{Tree: tree}
	}
	return w
}

// part applies each tree's Fate once the socket has closed. It returns the trees that are kept
// for as long as the host's pid lasts. One that the host had begun to end is ended.
func (k *keeper) part(watches []*Watch) (kept []*Watch) {
	dead := !slices.ContainsFunc(watches, func(w *Watch) bool { return w.Fate.SurvivesExec && !w.Fate.Outlives }) || k.host.diesSoon()
	for _, w := range watches {
		if w.Begun || k.rung(w.Tree) > stop.Wait || !w.Fate.Outlives && (dead || !w.Fate.SurvivesExec) {
			k.bereave(w)
			continue
		}
		if k.drop(w.Tree); w.Fate.Outlives {
			letGo(w)
		} else {
			w.RootReaped = true // the host's new program may do that at any time
			kept = append(kept, w)
		}
	}
	return kept
}

func (k *keeper) bereave(w *Watch) {
	if k.bereaved != nil {
		k.bereaved(w)
	}
	k.beginForDead(w, k.hold, k.host)
}

// untilDue is how long the keeper may listen before the next round.
func (k *keeper) untilDue() time.Duration {
	if len(k.trees) == 0 {
		return stop.Forever
	}
	return time.Until(k.due)
}
