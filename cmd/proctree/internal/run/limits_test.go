package run

import (
	"runtime"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

func TestSampledLimits(t *testing.T) {
	t.Parallel()
	killed := cmdline.Status(137)
	if runtime.GOOS == "windows" {
		killed = 1
	}
	greedy := fixture.Argv(fixture.Allocate(128<<20), fixture.Hang())
	cmdtest.Run(t, append([]string{"run", "--sampled-limits", "--memory=64M", "--"}, greedy...)...).
		Expect(t, killed, "sampled memory limit of 64")
}

func TestRefusedLimitsPointToSampling(t *testing.T) {
	t.Parallel()
	cmdtest.Run(t, append([]string{"run", "--backend=polling", "--memory=64M", "--"}, fixture.Argv()...)...).
		Expect(t, 125, "--sampled-limits")
}
