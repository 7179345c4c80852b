//go:build unix

package helper

import (
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// stuckTree never empties.
type stuckTree struct {
	heldTree
	requests, kills int
}

func (*stuckTree) empty() bool            { return false }
func (s *stuckTree) ask(*members.Request) { s.requests++ }
func (s *stuckTree) kill()                { s.kills++ }

// The helper is held up for a day, before the request and again after it.
func TestNoDelayCostsARung(t *testing.T) {
	tree, dayAgo := new(stuckTree), time.Now().Add(-24*time.Hour)
	e := ending{tree: tree, hostDied: dayAgo}
	e.hostDead, e.Grace = true, time.Minute
	if !e.step() || tree.requests != 1 || tree.kills != 0 {
		t.Fatalf("at first: %+v", tree)
	}
	for e.asked = dayAgo; e.step(); {
	}
	if tree.requests != 1 || tree.kills != maxKills {
		t.Errorf("in the end: %+v", tree)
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
	endings := map[int]*ending{0: {tree: newScannedTree(tree), update: update{hostDead: true}}}
	if rest := round(endings, nil); rest > maxRest || len(endings) == 0 {
		t.Errorf("the helper rests for %v, and looks for %d roots", rest, len(endings))
	}
}
