package helperctl_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// The outer tree is suspended, inner guard and all, and then killed. The inner
// tree has a stubborn daemon that only its own guard can be sure to find.
func TestInnerGuardFinishesItsWork(t *testing.T) {
	const variable = "GUARD_TEST_INNER_BOARD"
	if board := (fixture.Board{Dir: os.Getenv(variable)}); board.Dir != "" {
		opts := proctree.Options{Drivers: []proctree.Driver{cgroupv2.Driver{}}, Grace: 700 * time.Millisecond}
		_ = start(t, opts, fixture.Daemon(fixture.EmptyEnv, fixture.IgnoreStop(), board.Mark("daemon"), fixture.Hang()),
			board.Mark("root"), fixture.Hang()).Wait()
		return
	}
	testenv.NeedDriver(t, cgroupv2.Driver{})
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			outer := proctree.Command(fixture.Path(), "-test.run=^TestInnerGuardFinishesItsWork$")
			outer.Env, outer.Drivers = append(os.Environ(), variable+"="+board.Dir), []proctree.Driver{d}
			if err := outer.Start(); err != nil {
				t.Fatal(err)
			}
			defer func() { _ = outer.Kill() }()
			board.Await(t, "root")
			inner := witness.Cgroup(board.Await(t, "daemon").Pid)
			if err := errors.Join(outer.Suspend(t.Context()), outer.Kill()); err != nil {
				t.Error(err)
			}
			board.Gone(t)
			if _, err := os.Stat(inner); inner == "" || !errors.Is(err, os.ErrNotExist) {
				t.Errorf("the inner cgroup %q is left: %v", inner, err)
			}
		})
	}
}
