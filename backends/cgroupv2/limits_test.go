//go:build vm && linux

// These tests need root and the memory, pids and cpu controllers, and the command
// on PATH. The vm lane runs them in a guest kernel.

package cgroupv2_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

const nobody = 65534

func TestLimitsPrecedeTheRoot(t *testing.T) {
	cmd := proctree.Command("sh", "-c", `cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup) && cat memory.max memory.swap.max pids.max cpu.max`)
	cmd.Limits = proctree.Limits{Memory: 64 << 20, Processes: 9, CPUs: 1.5}
	if out, err := cmd.Output(); string(out) != "67108864\n0\n9\n150000 100000\n" || err != nil || cmd.Result().LimitHit != "" {
		t.Errorf("got %q, %v, %+v", out, err, cmd.Result())
	}
}

// outOfMemory has a daemon overrun the limit, which must end the whole tree.
func outOfMemory(t *testing.T, d cgroupv2.Driver) {
	const limit = 64 << 20
	board := fixture.NewBoard(t)
	cmd := command(d, board.Mark("root"), fixture.Daemon(fixture.Plain, fixture.Allocate(4*limit), fixture.Hang()), fixture.Hang())
	cmd.Limits.Memory = limit
	err := cmd.Run()
	r := cmd.Result()
	if r == nil || r.LimitHit != proctree.LimitMemory || r.Exit.Signal != syscall.SIGKILL {
		t.Fatalf("got %v, %+v", err, r)
	}
	if u := r.Usage; u.MemoryCoverage != proctree.CoverageComplete || u.PeakMemory < limit/2 || u.PeakMemory > 2*limit {
		t.Errorf("got usage %+v", u)
	}
	board.Gone(t)
}

func TestOutOfMemory(t *testing.T) { outOfMemory(t, cgroupv2.Driver{}) }

const sixSleepers = "for i in 1 2 3 4 5 6; do sleep 30 & done; echo all started"

func TestForkIsRefused(t *testing.T) {
	cmd := proctree.Command("sh", "-c", sixSleepers)
	cmd.Limits.Processes, cmd.Settle = 4, -1
	out, err := cmd.CombinedOutput()
	if r := cmd.Result(); err == nil || !strings.Contains(string(out), "can't fork") || r.LimitHit != proctree.LimitProcesses || len(r.Leftovers) != 3 {
		t.Errorf("got %q, %v, %+v", out, err, r)
	}
}

func TestThrottling(t *testing.T) {
	cmd := proctree.Command("sh", "-c", "timeout 50 sh -c 'while :; do :; done'")
	cmd.Limits.CPUs = 0.1
	began := time.Now()
	must(t, cmd.Start())
	dir := cgroupfs.Dir(witness.Cgroup(cmd.Pid()))
	// A stall of the whole guest is charged to the tree, which then pays it back.
	witness.Eventually(t, "the kernel to hold the tree under a third of a processor", func() bool {
		times, _ := dir.Value("cpu.stat", "nr_throttled")
		usage, err := cmd.Usage()
		must(t, err)
		return times >= 10 && usage.CPUTime > 0 && usage.CPUTime <= time.Since(began)/3
	})
	must(t, cmd.Kill())
}

func TestPeakMemoryCountsExitedMembersTogether(t *testing.T) {
	const each = 40 << 20
	board := fixture.NewBoard(t)
	hog := func(name, other string) fixture.Step {
		return fixture.Daemon(fixture.Plain, fixture.Allocate(each), board.Mark(name), board.After(other))
	}
	cmd := command(cgroupv2.Driver{}, hog("a", "b"), hog("b", "a"))
	cmd.Settle = witness.Patience
	must(t, cmd.Run())
	if u := cmd.Result().Usage; u.PeakMemory < 2*each || u.MemoryCoverage != proctree.CoverageComplete {
		t.Errorf("got %+v", u)
	}
}

// delegated makes a cgroup that belongs to nobody, as systemd would.
func delegated(t *testing.T) cgroupfs.Dir {
	dir := scratch(t)
	for _, file := range []string{"", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"} {
		must(t, os.Chown(dir.Path(file), nobody, nobody))
	}
	return dir
}

func asNobodyIn(t *testing.T, dir cgroupfs.Dir) func(*exec.Cmd) {
	return func(cmd *exec.Cmd) {
		f, err := os.Open(string(dir))
		must(t, err)
		t.Cleanup(func() { f.Close() })
		cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(f.Fd()), Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
}

func TestOrdinaryUserWithAParent(t *testing.T) {
	if os.Getuid() == 0 {
		dir := delegated(t)
		t.Cleanup(func() { must(t, dir.Write("cgroup.subtree_control", "-memory")) })
		testenv.InOwnProcess(t, asNobodyIn(t, dir))
		return
	}
	own := cgroupfs.Dir(witness.Cgroup(os.Getpid()))
	cmd := command(cgroupv2.Driver{})
	cmd.Limits.Processes = 50
	if err := cmd.Run(); !errors.Is(err, driver.ErrUnavailable) || !strings.Contains(err.Error(), "Parent") {
		t.Errorf("in a cgroup that holds the host: got %v, want a refusal with advice", err)
	}
	must(t, os.Mkdir(own.Path("leaf"), 0o755))
	enter(t, cgroupfs.Dir(own.Path("leaf")))
	outOfMemory(t, cgroupv2.Driver{Parent: string(own)})
}

func TestCommandAsAnOrdinaryUser(t *testing.T) {
	dir := delegated(t)
	board := fixture.NewBoard(t)
	must(t, os.Chmod(board.Dir, 0o777))
	report := filepath.Join(board.Dir, "report")
	for _, c := range []struct {
		argv  []string
		code  int
		limit string
		says  string
	}{
		{append([]string{"proctree", "run", "--report", report, "--memory", "64M"}, fixture.Argv(fixture.Allocate(256<<20))...), 137, "memory", "memory"},
		{[]string{"proctree", "run", "--report", report, "--processes", "4", "--settle", "10ms", "sh", "-c", sixSleepers}, 2, "processes", "process"},
		{[]string{"proctree", "run", "--cpus", "0.5", "sh", "-c", `cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/cpu.max`}, 0, "", "50000 100000"},
		{[]string{"sh", "-c", "proctree run --memory 64M true; exit $?"}, 125, "", "other processes share"},
	} {
		cmd := exec.Command(c.argv[0], c.argv[1:]...)
		asNobodyIn(t, dir)(cmd)
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != c.code || !strings.Contains(string(out), c.says) {
			t.Errorf("%q: got %v and %q", c.argv, err, out)
		}
		if c.limit != "" {
			var got struct {
				LimitHit string `json:"limit_hit"`
			}
			if text, _ := os.ReadFile(report); json.Unmarshal(text, &got) != nil || got.LimitHit != c.limit {
				t.Errorf("%q: the report is %s", c.argv, text)
			}
		}
		witness.Eventually(t, "the command's guard to exit", func() bool { populated, _ := dir.Populated(); return !populated })
		wantNoChildren(t, dir)
	}
}

// The host gets one more process slot each round, so Start runs out at each step
// in turn: the helper, each of its threads, and the root.
func TestProcessSlotsRunOut(t *testing.T) {
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			if !testenv.InOwnProcess(t) {
				return
			}
			dir := scratch(t)
			enter(t, dir)
			makeSpareThreads(20)
			for spare := int64(0); spare < 20; spare++ {
				current, err := dir.Value("pids.current", "")
				must(t, errors.Join(err, dir.Write("pids.max", strconv.FormatInt(current+spare, 10))))
				cmd := proctree.Command("sleep", "30")
				cmd.Drivers = []proctree.Driver{d}
				err = cmd.Start()
				must(t, dir.Write("pids.max", "max"))
				if err == nil {
					must(t, cmd.Kill())
				} else if !strings.Contains(err.Error(), "processes") || errors.Is(err, driver.ErrUnavailable) {
					t.Errorf("with %d slots: %v", spare, err)
				}
				wantNoChildren(t, dir)
				if left, _ := witness.Find("sleep"); len(left) > 0 {
					t.Errorf("with %d slots: %v is left", spare, left)
				}
				if err == nil && spare > 0 && cmd.Result().Guarantees.DiesWithHost {
					return
				}
			}
			t.Error("Start never succeeded")
		})
	}
}

// makeSpareThreads leaves idle threads, for Go dies if it cannot get a new one.
func makeSpareThreads(n int) {
	var locked, done sync.WaitGroup
	locked.Add(n)
	for range n {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}
