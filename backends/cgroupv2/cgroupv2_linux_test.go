package cgroupv2_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/backends/reaper"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func command(d cgroupv2.Driver, steps ...fixture.Step) *proctree.Cmd {
	cmd := proctree.Command(fixture.Path(), fixture.Args(steps...)...)
	cmd.Drivers = []proctree.Driver{d}
	return cmd
}

// scratch makes a cgroup below this process's. At the test's end, what is in it
// moves back up.
func scratch(t *testing.T) cgroupfs.Dir {
	t.Helper()
	testenv.NeedDriver(t, cgroupv2.Driver{})
	own := witness.Cgroup(os.Getpid())
	path, err := os.MkdirTemp(own, "scratch")
	must(t, errors.Join(err, os.Chmod(path, 0o755)))
	dir := cgroupfs.Dir(path)
	t.Cleanup(func() { must(t, errors.Join(dir.MoveAll(cgroupfs.Dir(own)), dir.Remove())) })
	return dir
}

func enter(t *testing.T, dir cgroupfs.Dir) {
	t.Helper()
	must(t, dir.Write("cgroup.procs", strconv.Itoa(os.Getpid())))
}

func wantNoChildren(t *testing.T, dir cgroupfs.Dir) {
	t.Helper()
	if left, _ := filepath.Glob(dir.Path("*/cgroup.procs")); len(left) > 0 {
		t.Errorf("cgroups are left: %q", left)
	}
}

func TestParent(t *testing.T) {
	t.Parallel()
	parent, own := scratch(t), witness.Cgroup(os.Getpid())
	cmd := command(cgroupv2.Driver{Parent: string(parent)}, fixture.Hang())
	must(t, cmd.Start())
	if got := witness.Cgroup(cmd.Pid()); filepath.Dir(got) != string(parent) || witness.Cgroup(os.Getpid()) != own {
		t.Errorf("the root is in %s, and the host in %s", got, witness.Cgroup(os.Getpid()))
	}
	must(t, cmd.Kill())
	wantNoChildren(t, parent)

	// The kernel, not lookup, rejects this one, so its cgroup has been made.
	cmd = command(cgroupv2.Driver{Parent: string(parent)}, fixture.Note(strings.Repeat("x", 1<<20)))
	if err := cmd.Run(); err == nil || errors.Is(err, driver.ErrUnavailable) {
		t.Errorf("got %v, want the command to be blamed", err)
	}
	wantNoChildren(t, parent)
}

func TestUnusableParent(t *testing.T) {
	t.Parallel()
	full, threaded := scratch(t), scratch(t)
	must(t, errors.Join(full.Write("cgroup.max.descendants", "0"), os.Mkdir(threaded.Path("t"), 0o755), threaded.Write("t/cgroup.type", "threaded")))
	for parent, want := range map[string]string{
		t.TempDir():      "not a cgroup v2 directory",
		string(threaded): "cannot clone into a new cgroup",
		string(full):     "cgroup.max.descendants",
	} {
		err := command(cgroupv2.Driver{Parent: parent}).Run()
		if !errors.Is(err, driver.ErrUnavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want unavailable because of %q", err, want)
		}
	}
}

// Some kernels kill each child that such a host clones into a new cgroup.
func TestHostInAOnceKilledCgroup(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	dir := scratch(t)
	must(t, dir.Kill())
	enter(t, dir)
	cmd := command(cgroupv2.Driver{}, fixture.Print("once"))
	cmd.Drivers = append(cmd.Drivers, reaper.Driver{})
	if out, err := cmd.Output(); string(out) != "once" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
	t.Logf("passed over: %v", cmd.Result().PassedOver)
	wantNoChildren(t, dir)
}

// The kernel delays an event that closely follows another, and drops it if the
// cgroup is removed meanwhile, be it by Close or by a service manager.
func TestWaitEndsWhenTheLastEventIsDropped(t *testing.T) {
	t.Parallel()
	parent := scratch(t)
	for range 5 {
		board := fixture.NewBoard(t)
		cmd := command(cgroupv2.Driver{Parent: string(parent)},
			fixture.Spawn(fixture.Plain, board.Mark("child"), fixture.Hang()), board.After("child"))
		cmd.Settle = fixture.Lifetime
		must(t, cmd.Start())
		dir := cgroupfs.Dir(witness.Cgroup(board.Await(t, "child").Pid))
		_, err := cmd.WaitRoot(t.Context())
		must(t, err)

		must(t, dir.Sweep()) // its freeze is the earlier event
		witness.Eventually(t, "the cgroup's removal", func() bool { return dir.Remove() == nil })
		select {
		case <-cmd.Done():
		case <-time.After(witness.Patience):
			t.Fatal("the tree's end went unseen")
		}
	}
}

// On most kernels cgroup.kill misses a process whose first thread has exited.
// Here it is covered by /dev/null, and misses everything.
func TestKillOutdoesCgroupKill(t *testing.T) {
	t.Parallel()
	testenv.NeedDriver(t, cgroupv2.Driver{})
	if !testenv.InOwnMounts(t) {
		return
	}
	board := fixture.NewBoard(t)
	cmd := command(cgroupv2.Driver{}, fixture.Spawn(fixture.NewSession, fixture.EndFirstThread(board.Mark("thread"), fixture.Hang())), fixture.Hang())
	must(t, cmd.Start())
	defer func() { _ = cmd.Kill() }()
	board.Await(t, "thread")
	dir := cgroupfs.Dir(witness.Cgroup(cmd.Pid()))
	if err := syscall.Mount(os.DevNull, dir.Path("cgroup.kill"), "", syscall.MS_BIND, ""); !cgroupfs.Missing(err) {
		must(t, err)
	}
	must(t, cmd.Kill())
	board.Gone(t)
}

// A leftover has a cgroup of its own below the tree's, as an inner host's trees do.
func TestReleaseLeavesInnerCgroupsAlone(t *testing.T) {
	t.Parallel()
	parent := scratch(t)
	board := fixture.NewBoard(t)
	cmd := command(cgroupv2.Driver{Parent: string(parent)}, board.Mark("root"), fixture.Hang())
	must(t, cmd.Start())
	root := board.Await(t, "root")
	inner := cgroupfs.Dir(witness.Cgroup(root.Pid) + "/inner")
	must(t, errors.Join(os.Mkdir(string(inner), 0o755), inner.Write("cgroup.procs", strconv.Itoa(root.Pid)), cmd.Release()))
	if got := witness.Cgroup(root.Pid); !root.Alive() || got != string(inner) {
		t.Errorf("the root is in %q, want it alive in %s", got, inner)
	}

	must(t, root.Kill())
	witness.Eventually(t, "a later tree to remove the cgroups", func() bool {
		must(t, command(cgroupv2.Driver{Parent: string(parent)}).Run())
		_, err := os.Stat(string(inner.Parent()))
		return err != nil
	})
}
