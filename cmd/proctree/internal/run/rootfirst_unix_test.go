//go:build unix

package run

import (
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

// TERM goes through the library's ladder, and HUP is passed on by the command.
func TestRootFirstSparesAChildUntilTheRootHasGone(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		board := fixture.NewBoard(t)
		child := fixture.Do(
			fixture.On(syscall.SIGHUP, board.Mark("asked")), fixture.OnStop(board.Mark("asked")),
			fixture.On(syscall.SIGUSR1, board.Mark("pinged")), board.Mark("child"), board.After("asked"))
		cmd := cmdtest.Command(t, cmdtest.RunArgs("--root-first --grace 1h --settle 0", fixture.Spawn(fixture.Plain, child),
			fixture.On(sig, board.Mark("root asked")), fixture.On(syscall.SIGUSR1),
			board.After("child"), board.Mark("root"), board.After("go"))...)
		wait := cmdtest.Start(t, cmd)
		board.Await(t, "root")
		cmdtest.Signal(t, cmd, sig)
		board.Await(t, "root asked")
		cmdtest.Signal(t, cmd, syscall.SIGUSR1) // which reaches the child after any request
		board.Await(t, "pinged")
		if len(board.Marks("asked")) > 0 {
			t.Errorf("%v: the child was asked beside its root", sig)
		}
		if err := board.Post("go"); err != nil {
			t.Fatal(err)
		}
		wait().Expect(t, 0, ``)
		if got := len(board.Marks("asked")); got != 1 {
			t.Errorf("%v: the child was asked %d times, want once", sig, got)
		}
		board.Gone(t)
	}
}
