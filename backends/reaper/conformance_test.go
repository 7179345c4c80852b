//go:build linux

package reaper_test

import (
	"testing"

	"github.com/goproctree/go-proctree/backends/reaper"
	"github.com/goproctree/go-proctree/conformance"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	testenv.MayLackOnly(t, "Limits", "NoHelper", "a cgroup")
	conformance.TestDriver(t, reaper.Driver{})
}
