package proctree_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func TestFailOnLeftovers(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Spawn(fixture.Plain, fixture.Hang()), fixture.Print("part"))
	cmd.Settle, cmd.FailOnLeftovers = -1, true
	out, err := cmd.Output()
	if wantError(t, err, cmd.Result().Leftovers[0].String(), proctree.ErrLeftovers); string(out) != "part" {
		t.Errorf("got %q", out)
	}

	cmd = command(fixture.Spawn(fixture.Plain))
	cmd.Settle, cmd.FailOnLeftovers = never, true
	must(t, cmd.Run())
}

func TestHeldLeftoversWriteOnAndEndAtStop(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		const size = 200_000
		board := fixture.NewBoard(t)
		cmd := command(fixture.Spawn(fixture.Plain, board.Mark("job"), board.After("go"), fixture.Print("later"), fixture.Hang()),
			fixture.Flood(1, size), fixture.Exit(3))
		out := &stream.Excerpt{Head: 1 << 20}
		text := func() string { head, _, _ := out.Parts(); return string(head) }
		cmd.Drivers, cmd.HoldLeftovers, cmd.Settle, cmd.Stdout = only, true, -1, out
		start(t, cmd)
		if exit, err := cmd.WaitRoot(t.Context()); exit.Code != 3 || err != nil || len(text()) != size {
			t.Errorf("WaitRoot() = %v, %v, after %d bytes", exit, err, len(text()))
		}
		wantError(t, cmd.Wait(), "exit status 3")

		job := board.Await(t, "job")
		must(t, board.Post("go"))
		witness.Eventually(t, "the job's output", func() bool { return strings.HasSuffix(text(), "later") })
		if members, err := cmd.Members(); len(members) != 1 || members[0].Pid != job.Pid || cmd.Result() != nil {
			t.Errorf("Members() = %v, %v, with result %v", members, err, cmd.Result())
		}
		must(t, cmd.Stop(t.Context()))
		witness.Gone(t, job)
		wantError(t, wait(t, cmd), "exit status 3")
		if r := cmd.Result(); len(r.Leftovers) != 1 || r.Stopped {
			t.Errorf("got %+v", r)
		}
	})
}

func TestOutputReturnsWhileLeftoversAreHeld(t *testing.T) {
	t.Parallel()
	for range 10 {
		cmd := command(fixture.Spawn(fixture.Plain, fixture.Flood(2, 1<<20), fixture.Hang()), fixture.Print("started"))
		cmd.HoldLeftovers = true
		out, err := cmd.Output()
		if must(t, errors.Join(err, cmd.Kill())); string(out) != "started" || len(cmd.Result().Leftovers) != 1 {
			t.Fatalf("got %q and %+v", out, cmd.Result())
		}
	}
}

func TestAHeldTreeEndsByItself(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := command(fixture.Spawn(fixture.Plain, board.After("go")))
	cmd.HoldLeftovers = true
	must(t, errors.Join(cmd.Run(), board.Post("go")))
	must(t, wait(t, cmd))
	if r := cmd.Result(); r.EndedBy != proctree.StepExit || r.Leftovers != nil {
		t.Errorf("got %+v", r)
	}
}
