package conformance

import (
	"context"
	"io"
	"sync"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

// cmdCases use the driver as programs do, through package proctree.
var cmdCases = []testCase{
	{"Leftovers", testCmdLeftovers},
	{"BlockedStdin", testCmdBlockedStdin},
	{"StopRacesWithStart", testCmdStopRacesWithStart},
}

func (s suite) command(t *testing.T, steps ...fixture.Step) *proctree.Cmd {
	cmd := proctree.CommandContext(t.Context(), fixture.Path(), fixture.Args(steps...)...)
	cmd.Drivers, cmd.Settle, cmd.Grace = []proctree.Driver{s.driver}, -1, moment
	return cmd
}

func testCmdLeftovers(t *testing.T, s suite) {
	b := fixture.NewBoard(t)
	cmd := s.command(t, fixture.ShapeNumber(8).Steps(b)...)
	var output []byte
	must(t, guarded(t, "Output", func() (err error) {
		output, err = cmd.Output()
		return err
	}))
	b.Gone(t)
	if string(output) != fixture.LastWords {
		t.Errorf("the output is %q, want %q", output, fixture.LastWords)
	}
	if got := cmd.Result().Backend; got != s.driver.Name() {
		t.Errorf("Result.Backend = %q, want %q", got, s.driver.Name())
	}
}

func testCmdBlockedStdin(t *testing.T, s suite) {
	never, w := io.Pipe()
	defer func() { _ = w.Close() }()
	cmd := s.command(t)
	cmd.Stdin = never
	must(t, guarded(t, "Run", cmd.Run))
}

func testCmdStopRacesWithStart(t *testing.T, s suite) {
	b := fixture.NewBoard(t)
	for range 5 {
		cmd := s.command(t, fixture.ShapeNumber(2).Steps(b)...)
		must(t, guarded(t, "Start, Stop, Kill and Wait together", func() error {
			var calls sync.WaitGroup
			for range 2 {
				// Each may come before Start, and fail for that reason.
				calls.Go(func() { _ = cmd.Stop(context.Background()) })
				calls.Go(func() { _ = cmd.Kill() })
				calls.Go(func() { _ = cmd.Wait() })
			}
			defer calls.Wait()
			if err := cmd.Start(); err != nil {
				return err
			}
			return cmd.Stop(context.Background())
		}))
		b.Gone(t)
		if result := cmd.Result(); result == nil || !result.Stopped {
			t.Errorf("after Stop, Result = %+v", result)
		}
	}
}
