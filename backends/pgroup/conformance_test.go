//go:build unix

package pgroup_test

import (
	"testing"

	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/conformance"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

func TestConformance(t *testing.T) {
	testenv.MayLackOnly(t, "Contained", "Limits", "DiesWithHost with NoHelper", "a cgroup")
	conformance.TestDriver(t, pgroup.Driver{})
}
