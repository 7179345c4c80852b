package proctree_test

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func cleanups(steps ...fixture.Step) []proctree.Cleanup {
	return []proctree.Cleanup{{Args: fixture.Argv(steps...)}}
}

func wantMarks(t *testing.T, board fixture.Board, name string, want int) {
	t.Helper()
	if got := len(board.Marks(name)); got != want {
		t.Errorf("%q was marked %d times, want %d", name, got, want)
	}
}

func TestCleanupRunsOnceAfterAStop(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		board := fixture.NewBoard(t)
		cmd := command(board.Mark("root"), fixture.Hang())
		cmd.Drivers, cmd.Cleanup = only, cleanups(board.Mark("cleaned"))
		start(t, cmd)
		board.Await(t, "root")
		wantMarks(t, board, "cleaned", 0)
		must(t, cmd.Stop(context.Background()))
		wantMarks(t, board, "cleaned", 1)
		must(t, cmd.Kill())
		wantMarks(t, board, "cleaned", 1)
	})
}

func TestCleanupFailures(t *testing.T) {
	t.Parallel()
	for name, noHelper := range map[string]bool{"helper": false, "host": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			cmd := command()
			cmd.NoHelper = noHelper
			cmd.Cleanup = []proctree.Cleanup{
				{Args: fixture.Argv(fixture.Flood(2, 1<<20), fixture.PrintErr("\nno \x1b luck\n"), fixture.Exit(3))},
				{Args: fixture.Argv(board.Mark("slow"), fixture.Hang()), Timeout: 200 * time.Millisecond},
				{Args: fixture.Argv(fixture.Spawn(fixture.Plain, board.Mark("child"), fixture.Hang()), board.After("child"))},
			}
			err := cmd.Run()
			wantError(t, err, "exit status 3")
			wantError(t, err, `no \x1b luck`)
			wantError(t, err, "not done after 200ms")
			wantMarks(t, board, "child", 1)
			witness.AwaitGone(t, board.Processes()...)
		})
	}
}

func TestCleanupIsChecked(t *testing.T) {
	t.Parallel()
	for want, cleanup := range map[string]proctree.Cleanup{
		"no command":             {},
		"NUL":                    {Args: []string{fixture.Path(), "\x00"}},
		"negative":               {Args: fixture.Argv(), Timeout: -1},
		exec.ErrNotFound.Error(): {Args: []string{"no-such-clean-up"}},
	} {
		cmd := command()
		cmd.Cleanup = []proctree.Cleanup{cleanup}
		wantError(t, cmd.Start(), want)
	}
}

func TestNoCleanupWithoutAnEnd(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	refused := command()
	refused.Drivers, refused.Require.Contained = []proctree.Driver{bareDriver}, true
	refused.Cleanup = cleanups(board.Mark("cleaned"))
	wantError(t, refused.Start(), "Contained")

	released := command(board.Mark("root"), fixture.Hang())
	released.Cleanup = refused.Cleanup
	start(t, released)
	board.Await(t, "root")
	must(t, released.Release())
	wantMarks(t, board, "cleaned", 0)
}
