package proctree_test

import (
	"os"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func TestSampledLimitsEndTheTree(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		for want, limits := range map[proctree.Limit]proctree.Limits{
			proctree.LimitMemory:    {Memory: 60 << 20}, // which neither member reaches alone
			proctree.LimitProcesses: {Processes: 1},
		} {
			board := fixture.NewBoard(t)
			member := fixture.Do(fixture.IgnoreStop(), board.Mark("member"), fixture.Allocate(32<<20), fixture.Hang())
			cmd := command(fixture.Spawn(fixture.Plain, member), member)
			cmd.Drivers, cmd.Limits, cmd.SampledLimits, cmd.Grace = only, limits, true, never
			start(t, cmd)
			err := wait(t, cmd)
			if r := cmd.Result(); err == nil || r.LimitHit != want || !r.SampledLimits || r.Stopped {
				t.Errorf("got %v and %+v, want the limit on %s", err, r, want)
			}
			board.Gone(t)
		}
	})
}

func TestSampledLimitsSpareATreeWithinThem(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Sleep(200 * time.Millisecond))
	cmd.Limits, cmd.SampledLimits = proctree.Limits{Memory: 1 << 30, Processes: 2}, true
	must(t, cmd.Run())
	if r := cmd.Result(); r.LimitHit != "" || !r.SampledLimits {
		t.Errorf("got %+v", r)
	}
}

func TestWhatCannotBeSampledIsRefused(t *testing.T) {
	t.Parallel()
	for want, limits := range map[string]proctree.Limits{"provide SampledLimits": {Processes: 9}, "provide Limits": {CPUs: 1}} {
		cmd := command()
		cmd.Drivers, cmd.Limits, cmd.SampledLimits = []proctree.Driver{bareDriver}, limits, true
		wantError(t, cmd.Start(), want, driver.ErrUnavailable)
	}
}

// blind cannot list its members.
type blind struct{ driver.Backend }

func (blind) Members() ([]int, error) { return nil, os.ErrPermission }

func TestATreeThatCannotBeSampledIsKilled(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Hang())
	cmd.Drivers = []proctree.Driver{altered{wrap: func(b driver.Backend) driver.Backend { return blind{b} }}}
	cmd.Limits, cmd.SampledLimits = proctree.Limits{Processes: 100}, true
	must(t, cmd.Start())
	wantError(t, wait(t, cmd), "could not be sampled", os.ErrPermission)
}
