package conformance

import (
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/backend"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func TestReleaseWhileTheRootRuns(t *testing.T) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		b := fixture.NewBoard(t)
		cmd := suite{driver: d}.command(t, fixture.Spawn(fixture.Plain, responder(b, "child")), responder(b, "root"))
		cmd.Linger, cmd.RootFirst = moment, true // mean nothing here, and are not refused
		must(t, cmd.Start())
		b.Await(t, "child")
		must(t, guarded(t, "Release", cmd.Release))
		expectAnswer(t, b, "root")
		expectAnswer(t, b, "child")
	}
}

func TestRootStatus(t *testing.T) {
	t.Parallel()
	const work = 100 * time.Millisecond
	for _, d := range proctree.DefaultDrivers() {
		tr := suite{driver: d}.open(t)
		tr.start(fixture.Burn(work), fixture.Exit(3))
		tr.expectExit(driver.Exit{Code: 3})
		tr.close()
		status, times, ok := tr.backend.(backend.Own).RootStatus()
		lived := time.Duration(times.ExitTime.Nanoseconds() - times.CreationTime.Nanoseconds())
		if !ok || status.ExitCode != 3 || lived < work/2 {
			t.Errorf("%s: RootStatus() = %+v, %+v, %v", d.Name(), status, times, ok)
		}
		if !underWine() && times.UserTime.LowDateTime+times.KernelTime.LowDateTime == 0 { // Wine knows only the caller's
			t.Errorf("%s: no processor time in %+v", d.Name(), times)
		}
	}
}
