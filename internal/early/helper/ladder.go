//go:build unix

package helper

import (
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

const (
	maxPause = 25 * rawfile.Millisecond

	// killPatience is how long a helper outlasts the grace for a member that
	// does not die.
	killPatience = 10 * rawfile.Second

	// execPatience is how long the guard looks for a root that the host had no
	// time to name. It shows its marker only once its exec is far enough along.
	execPatience = 300 * rawfile.Millisecond
)

// A victim is a tree whose host has died.
type victim interface {
	steps() Ladder
	over(elapsed int64) bool
	request() (delivered bool)
	kill()
	release()
}

// endAll runs the ladder on all victims at once.
func endAll(victims []victim) {
	clock := newStopwatch()
	asked := map[victim]bool{}
	for pause := rawfile.Millisecond / 4; len(victims) > 0; pause = min(2*pause, maxPause) {
		refresh(victims)
		victims = slices.DeleteFunc(victims, func(v victim) bool {
			elapsed := clock.elapsed()
			switch overdue := elapsed - v.steps().Grace; {
			case v.over(elapsed), overdue > killPatience:
				v.release()
				return true
			case !asked[v] && overdue < 0:
				asked[v] = v.request()
			case overdue >= 0:
				v.kill()
			}
			return false
		})
		if len(victims) > 0 {
			rawfile.Sleep(pause)
		}
	}
}

// A trackedVictim is found in the process table.
type trackedVictim struct {
	ladder  Ladder
	tree    *track.Tree
	members []proctable.Entry
	empty   bool
	killed  bool
	reaping bool // wait4, not the table, says when the tree is empty
}

// refresh serves all tracked victims with one scan.
func refresh(victims []victim) {
	var tracked []*trackedVictim
	var trees []*track.Tree
	for _, v := range victims {
		if v, ok := v.(*trackedVictim); ok {
			tracked, trees = append(tracked, v), append(trees, v.tree)
		}
	}
	if len(trees) == 0 {
		return
	}
	members, _ := track.MembersOfAll(proctable.System, trees) // after a failure, the next round tries again
	for i := range members {
		tracked[i].members, tracked[i].empty = members[i], len(members[i]) == 0
	}
}

func (v *trackedVictim) steps() Ladder { return v.ladder }
func (v *trackedVictim) release()      {}

func (v *trackedVictim) over(elapsed int64) bool {
	return v.empty && !v.reaping && (v.tree.Root.Pid != 0 || elapsed > execPatience)
}

func (v *trackedVictim) request() bool {
	v.tree.Request(v.members, v.ladder.Signal)
	return len(v.members) > 0
}

// kill first uses the shared scan, which is enough for most trees. One that is
// still there gets a sweep of its own, cut short so that the others get their turn.
func (v *trackedVictim) kill() {
	if !v.killed {
		v.killed = true
		v.tree.KillOnce(v.members)
		return
	}
	clock := newStopwatch()
	_ = v.tree.Kill(func(nanos int64) error {
		if rawfile.Sleep(nanos); clock.elapsed() > rawfile.Second {
			return syscall.ETIMEDOUT
		}
		return nil
	})
}

// A stopwatch measures with the only clock that package syscall offers on every
// system, and ignores that clock being set back.
type stopwatch struct{ last, total int64 }

func newStopwatch() *stopwatch { return &stopwatch{last: wallClock()} }

func (s *stopwatch) elapsed() int64 {
	now := wallClock()
	s.total += max(now-s.last, 0)
	s.last = now
	return s.total
}

func wallClock() int64 {
	var tv syscall.Timeval
	_ = syscall.Gettimeofday(&tv) // fails only on a bad address
	return tv.Nano()
}
