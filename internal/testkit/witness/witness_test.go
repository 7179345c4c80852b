package witness_test

import (
	"runtime"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// start leaves the process unreaped until the test ends.
func start(t *testing.T, steps ...fixture.Step) {
	t.Helper()
	cmd := fixture.Command(steps...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

func TestZombieIsDead(t *testing.T) {
	b := fixture.NewBoard(t)
	start(t, b.Mark("up"), b.After("exit"))
	p := b.Await(t, "up")
	witness.Alive(t, p)
	if err := b.Post("exit"); err != nil {
		t.Fatal(err)
	}
	witness.AwaitGone(t, p)
}

func TestLaterOwnerOfAnIdIsAStranger(t *testing.T) {
	b := fixture.NewBoard(t)
	start(t, b.Mark("up"), b.After("ping"), b.Mark("pong"), fixture.Hang())
	earlier := b.Await(t, "up")
	earlier.Birth--
	witness.Gone(t, earlier)
	if err := earlier.Kill(); err != nil {
		t.Error(err)
	}
	if err := b.Post("ping"); err != nil {
		t.Fatal(err)
	}
	witness.Alive(t, b.Await(t, "pong"))
}

func TestLiveThreadIsAlive(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows such a process as a zombie")
	}
	b := fixture.NewBoard(t)
	start(t, fixture.Rename("a) b\n("), fixture.EndFirstThread(b.Mark("up"), fixture.Hang()))
	p := b.Await(t, "up")
	witness.Alive(t, p)
	if err := p.Kill(); err != nil {
		t.Fatal(err)
	}
	witness.AwaitGone(t, p)
}
