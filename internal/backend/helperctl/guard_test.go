//go:build unix

package helperctl_test

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/backends/polling"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func guards(t *testing.T) []witness.Process {
	t.Helper()
	children, err := witness.Watch(os.Getpid()).Children()
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(children, func(p witness.Process) bool { return !strings.HasPrefix(p.Name, "proctree-guard") })
}

func start(t *testing.T, opts proctree.Options, steps ...fixture.Step) *proctree.Cmd {
	t.Helper()
	cmd := proctree.Command(fixture.Path(), fixture.Args(steps...)...)
	cmd.Options = opts
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return cmd
}

var onPgroup = proctree.Options{Drivers: []proctree.Driver{pgroup.Driver{}}}

func TestOneGuardStartedOnFirstUse(t *testing.T) {
	if !testenv.InOwnProcess(t) {
		return
	}
	goroutines := runtime.NumGoroutine()
	unguarded := start(t, proctree.Options{NoHelper: true}, fixture.Hang())
	if got := guards(t); len(got) != 0 {
		t.Errorf("NoHelper started %v", got)
	}
	a := start(t, onPgroup, fixture.Hang())
	b := start(t, proctree.Options{Drivers: []proctree.Driver{polling.Driver{}}}, fixture.Hang())
	first := guards(t)
	if len(first) != 1 {
		t.Fatalf("got guards %v, want one", first)
	}
	for _, cmd := range []*proctree.Cmd{unguarded, a, b} {
		if err := cmd.Kill(); err != nil {
			t.Error(err)
		}
	}
	witness.Eventually(t, "an idle host to have no goroutine of ours", func() bool { return runtime.NumGoroutine() <= goroutines })

	// A guard that dies while there is no tree is replaced for the next one.
	if err := first[0].Kill(); err != nil {
		t.Fatal(err)
	}
	witness.AwaitGone(t, first...)
	defer func(cmd *proctree.Cmd) { _ = cmd.Kill() }(start(t, onPgroup, fixture.Hang()))
	witness.Eventually(t, "a new guard", func() bool { return len(guards(t)) == 1 })
}

// The host's guard is killed twice, and then the host exits with its tree running.
func TestReplacementKnowsTheTrees(t *testing.T) {
	board := fixture.SharedBoard(t)
	if !testenv.InOwnProcess(t) {
		witness.AwaitGone(t, board.Await(t, "daemon"), board.Await(t, "root"))
		return
	}
	start(t, onPgroup, fixture.Daemon(fixture.Plain, board.Mark("daemon"), fixture.Hang()), board.Mark("root"), fixture.Hang())
	tree := []witness.Process{board.Await(t, "daemon"), board.Await(t, "root")}
	for range 2 {
		old := guards(t)[0]
		if err := old.Kill(); err != nil {
			t.Fatal(err)
		}
		witness.AwaitGone(t, old)
		witness.Eventually(t, "a new guard", func() bool { return len(guards(t)) == 1 })
	}
	_ = start(t, onPgroup).Wait() // starts only once the new guard has been told everything
	witness.Alive(t, tree...)
}
