//go:build linux

package cgroupv2_test

import (
	"testing"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/conformance"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

func TestConformance(t *testing.T) {
	testenv.NeedDriver(t, cgroupv2.Driver{})
	// Limits need controllers that the machine may not delegate. The vm lane has them.
	if testenv.Required("limits") {
		testenv.MayLackOnly(t, "DiesWithHost with NoHelper")
	} else {
		testenv.MayLackOnly(t, "Limits", "DiesWithHost with NoHelper")
	}
	conformance.TestDriver(t, cgroupv2.Driver{})
}
