package exec_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/proctree"
)

// What commands share must belong to no bubble, whichever of them comes first.
func TestCommandsInSynctestBubbles(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		if opts.Drivers[0].Name() == "polling" {
			t.Skip("polling needs a clock that runs")
		}
		if !testenv.InOwnProcess(t) {
			return
		}
		run := func(t *testing.T) {
			for range 3 {
				cmd := command(fixture.Print("text"))
				cmd.Options = opts
				if out, err := cmd.Output(); err != nil || string(out) != "text" {
					t.Errorf("got %q, %v", out, err)
				}
			}
		}
		time.Sleep(200 * time.Millisecond) // for the goroutines of the driver's probe to end
		var tests sync.WaitGroup
		for range 4 {
			tests.Go(func() { t.Run("bubble", func(t *testing.T) { synctest.Test(t, run) }) })
		}
		tests.Wait()
		run(t)
	})
}
