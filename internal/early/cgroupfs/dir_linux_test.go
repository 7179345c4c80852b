package cgroupfs_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// Sweep is what kills on kernels before 5.14.
func TestSweepReachesNestedCgroups(t *testing.T) {
	testenv.NeedDriver(t, cgroupv2.Driver{})
	fixture.Bystanders(t)
	board := fixture.NewBoard(t)
	cmd := proctree.Command(fixture.Path(), fixture.Args(
		fixture.Daemon(fixture.EmptyEnv, board.Mark("nested"), fixture.Hang()),
		fixture.Respawn(board.Mark("replaced"), fixture.Hang()),
		fixture.Hang())...)
	cmd.Drivers, cmd.Settle = []proctree.Driver{cgroupv2.Driver{}}, witness.Patience
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Kill() }()
	board.Await(t, "replaced")
	nested := board.Await(t, "nested")
	dir := cgroupfs.Dir(witness.Cgroup(cmd.Pid()))
	inner := cgroupfs.Dir(dir.Path("a/b"))
	if err := errors.Join(os.MkdirAll(string(inner), 0o755), inner.Write("cgroup.procs", strconv.Itoa(nested.Pid))); err != nil {
		t.Fatal(err)
	}
	if pids, err := dir.Pids(); !slices.Contains(pids, nested.Pid) {
		t.Errorf("Pids() = %v, %v; want %d among them", pids, err, nested.Pid)
	}

	witness.Eventually(t, "the sweep to empty the cgroup", func() bool {
		if err := dir.Sweep(); err != nil {
			t.Fatal(err)
		}
		populated, _ := dir.Populated()
		return !populated
	})
	<-cmd.Done()
	board.Gone(t)
	if r := cmd.Result(); r.EndedBy != proctree.StepExit || r.Exit.Signal != syscall.SIGKILL {
		t.Errorf("the sweep alone did not end the tree: %+v", r)
	}
	if _, err := os.Stat(string(dir)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the cgroup is left: %v", err)
	}
}

func FuzzValue(f *testing.F) {
	f.Add("oom_kill 3\n", int64(7))
	f.Fuzz(func(t *testing.T, before string, want int64) {
		cgroupfs.Value([]byte(before), "oom") // must not panic
		if slices.Contains(strings.Fields(before), "oom") {
			return
		}
		if got := cgroupfs.Value(fmt.Appendf(nil, "%s\noom %d\n", before, want), "oom"); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	})
}
