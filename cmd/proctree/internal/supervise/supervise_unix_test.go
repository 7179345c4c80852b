//go:build unix

package supervise

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

// GNU timeout signals its child, and then the process group that the child is in.
func TestSignalSentTwiceAtOnceLeavesTheGrace(t *testing.T) {
	board := fixture.NewBoard(t)
	cmd := proctree.Command(fixture.Path(), fixture.Args(
		fixture.OnStop(fixture.Sleep(200*time.Millisecond), fixture.Exit(5)), board.Mark("ready"), fixture.Hang())...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	board.Await(t, "ready")
	caught := make(chan os.Signal, 2)
	caught <- syscall.SIGTERM
	caught <- syscall.SIGTERM
	if end := (Plan{Signals: caught}).Supervise(cmd); end.Result.Exit.Code != 5 || !end.Interrupted {
		t.Errorf("got %+v and %v, want an interrupt and status 5", end, end.Result.Exit)
	}
}

// The key reaches the listener and ends the root, and our own signal never comes.
func TestKeyThatEndsTheRootIsKnownAtOnce(t *testing.T) {
	keys := ListenForKeys()
	defer keys.Close()
	keys.heard() // so it is ready
	if err := keys.shell.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	cmd := proctree.Command(fixture.Path(), fixture.Args(fixture.Exit(130))...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if end := (Plan{Keys: keys}).Supervise(cmd); !end.Interrupted {
		t.Errorf("got %+v, want an interrupt", end)
	}
}

func TestKeyListener(t *testing.T) {
	keys := ListenForKeys()
	defer keys.Close()
	expect := func(want syscall.Signal, wantKnown bool) {
		t.Helper()
		if got, known := keys.heard(); got != want || known != wantKnown {
			t.Fatalf("heard() = %d, %v; want %d, %v", got, known, want, wantKnown)
		}
	}
	send := func(sig syscall.Signal) {
		t.Helper()
		if err := keys.shell.Process.Signal(sig); err != nil {
			t.Fatal(err)
		}
	}
	for range 100 {
		for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT} {
			expect(0, true)
			send(sig)
			expect(sig, true)
		}
	}
	for range 2 { // both come before we have heard of either
		send(syscall.SIGINT)
		keys.ask()
	}
	expect(syscall.SIGINT, true)
	expect(syscall.SIGINT, true)
	for _, sig := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGHUP, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM} {
		send(sig)
		expect(0, true)
	}
	send(syscall.SIGKILL)
	expect(0, false)
	expect(0, false)
}
