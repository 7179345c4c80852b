package conformance

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/backends/polling"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func TestNoMarker(t *testing.T) {
	t.Parallel()
	pairs := map[driver.Driver]driver.Driver{polling.Driver{}: polling.Driver{NoMarker: true}}
	if runtime.GOOS != "windows" {
		pairs[pgroup.Driver{}] = pgroup.Driver{NoMarker: true}
	}
	// The host may be inside a tree, whose marker is passed on.
	marks := func(t *testing.T, d driver.Driver) bool {
		env, err := suite{driver: d}.command(t, fixture.PrintEnv()).Output()
		must(t, err)
		_, value, _ := strings.Cut(string(env), "PROCTREE_MARKER=")
		value, _, _ = strings.Cut(strings.ReplaceAll(value, "\x00", "\n"), "\n")
		return value != os.Getenv("PROCTREE_MARKER")
	}
	for usual, unmarked := range pairs {
		t.Run(usual.Name(), func(t *testing.T) {
			t.Parallel()
			if with, without := marks(t, usual), marks(t, unmarked); !with || without {
				t.Errorf("the root has a marker: %v by default, %v with NoMarker", with, without)
			}
			declared, err := testenv.Probe(unmarked, driver.Config{})
			if err != nil || declared.Tracked || declared.DiesWithHost {
				t.Errorf("it declares %+v (%v)", declared, err)
			}
			s := suite{driver: unmarked, declared: declared}
			cmd := s.command(t)
			cmd.Require.Tracked = true
			if err := cmd.Run(); !errors.Is(err, driver.ErrUnavailable) {
				t.Errorf("with Tracked required, Run() = %v", err)
			}
			for _, shape := range []int{1, 2, 4} { // each member keeps its parent
				tr := s.open(t)
				tr.grow(fixture.ShapeNumber(shape))
				tr.kill()
			}
		})
	}
}
