//go:build unix

package helper

import (
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
)

// stuckTree never empties.
type stuckTree struct {
	heldTree
	requests, kills int
}

func (s *stuckTree) hold(*Watch) heldTree { return s }
func (*stuckTree) members() *members.Tree { return nil }
func (*stuckTree) empty() bool            { return false }
func (s *stuckTree) ask(*members.Request) { s.requests++ }
func (s *stuckTree) kill()                { s.kills++ }

// The helper is held up for a day on each rung.
func TestNoDelayCostsARung(t *testing.T) {
	tree, dayAgo := new(stuckTree), time.Now().Add(-24*time.Hour)
	e := new(endings).begin(new(Watch), tree.hold, End{Ladder: stop.Ladder{Wait: time.Minute, Grace: time.Minute}})
	if !e.step() || tree.requests+tree.kills != 0 {
		t.Fatalf("at first: %+v", tree)
	}
	if e.began = dayAgo; !e.step() || tree.requests != 1 || tree.kills != 0 {
		t.Fatalf("after the wait: %+v", tree)
	}
	for e.began = dayAgo; e.step(); {
	}
	if tree.requests != 1 || tree.kills != maxKills {
		t.Errorf("in the end: %+v", tree)
	}
}

func TestNoOrderTakesATreeBack(t *testing.T) {
	waiting, asking := stop.Ladder{Wait: stop.Forever, Grace: stop.Forever}, stop.Ladder{Grace: stop.Forever}
	var all endings
	for i, c := range []struct {
		stop.Ladder
		want stop.Rung
	}{{waiting, stop.Wait}, {asking, stop.Ask}, {waiting, stop.Ask}, {stop.Ladder{}, stop.Kill}, {asking, stop.Kill}, {waiting, stop.Kill}} {
		if e := all.begin(new(Watch), new(stuckTree).hold, End{Ladder: c.Ladder}); e.rung != c.want {
			t.Errorf("order %d: on rung %d, want %d", i, e.rung, c.want)
		}
	}
}

// An emptyTable takes its time over each scan.
type emptyTable struct {
	proctable.Table
	delay time.Duration
}

func (e emptyTable) Scan(proctable.Query) (proctable.Snapshot, error) {
	time.Sleep(e.delay)
	return proctable.Snapshot{}, nil
}

// The helper is held up in the middle of a scan, for a root that is still in its exec.
func TestDelayedScanIsNoMeasure(t *testing.T) {
	tree := &members.Tree{Table: emptyTable{delay: 2 * maxRest}, Token: "token"}
	var all endings
	all.beginForDead(new(Watch), func(*Watch) heldTree { return newScannedTree(tree) }, findHost())
	if all.advance(); time.Until(all.due) > maxRest || len(all.trees) == 0 {
		t.Errorf("the helper rests for %v, and looks for %d roots", time.Until(all.due), len(all.trees))
	}
}
