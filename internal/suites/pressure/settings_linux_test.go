package pressure

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func TestUmask(t *testing.T) {
	t.Parallel()
	testenv.NeedRoot(t)
	d := cgroupv2.Driver{}
	cgroup, pass := delegate(t, d)
	if !testenv.InOwnProcess(t, pass) {
		return
	}
	becomeNobody(t, cgroup)
	for _, mask := range []int{0o177, 0o777} {
		syscall.Umask(mask)
		must(t, start(t, command(d, []string{"sleep", "50"})).Stop(t.Context()))
	}
}

// A program that its user may run but not read is hidden from that user.
func TestHiddenMember(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		testenv.NeedRoot(t)
		cgroup, pass := delegate(t, d)
		dir := os.Getenv("PRESSURE_DIR")
		if dir == "" {
			dir = publicBoard(t).Dir
			program, err := os.ReadFile(testenv.NeedProgram(t, "sleep"))
			must(t, errors.Join(err, os.WriteFile(dir+"/sleep", program, 0o711)))
		}
		if !testenv.InOwnPids(t, pass, func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "PRESSURE_DIR="+dir) }) {
			return
		}
		must(t, syscall.Mount("proc", "/proc", "proc", 0, "hidepid=2"))
		becomeNobody(t, cgroup)

		leave := `"$0" 50 & while [ -e /proc/$! ]; do sleep 0.01; done; echo $!`
		if name := d.Name(); name == "cgroupv2" || name == "reaper" {
			leave = "setsid " + leave
		}
		cmd := command(d, []string{"sh", "-c", leave, dir + "/sleep"})
		cmd.Settle, cmd.Grace = -1, witness.Patience
		out, err := cmd.Output()
		must(t, err)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(out)))
		if r := cmd.Result(); len(r.Leftovers) != 1 || r.Leftovers[0].Pid != pid || r.EndedBy != proctree.StepTerminate {
			t.Fatalf("got %+v, want leftover %d", r, pid)
		}
		_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // orphans come to the namespace's first process
		if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("the leftover answers %v", err)
		}

		hiddenRoot := command(d, []string{dir + "/sleep", "50"})
		hiddenRoot.Grace = witness.Patience
		start(t, hiddenRoot)
		if must(t, hiddenRoot.Stop(t.Context())); hiddenRoot.Result().Exit.Signal != syscall.SIGTERM {
			t.Errorf("got %+v", hiddenRoot.Result())
		}
	})
}

func TestAbandonedCgroupIsRemoved(t *testing.T) {
	t.Parallel()
	parent := ownCgroup(t)
	tree := func() (h, root witness.Process, cgroup string) {
		b := fixture.NewBoard(t)
		h = host{Backend: "cgroupv2", Parent: parent.Dir, Board: b, Argv: fixture.Argv(b.Mark("root"), fixture.Hang())}.start(t)
		root = b.Await(t, "root")
		return h, root, witness.Cgroup(root.Pid)
	}
	dead, deadsRoot, _ := tree()
	living, livingsRoot, inUse := tree()
	foreign := parent.Dir + "/proctree-0123456789abcdef0123456789abcdef"
	guard := helperOf(t, dead)
	halt(t, dead)
	halt(t, living)
	must(t, errors.Join(os.Mkdir(foreign, 0o755), guard.Kill(), dead.Kill(), deadsRoot.Kill(), livingsRoot.Kill()))
	witness.AwaitGone(t, guard, dead, deadsRoot, livingsRoot)

	witness.Eventually(t, "the abandoned cgroup to go", func() bool {
		must(t, command(cgroupv2.Driver{Parent: parent.Dir}, []string{"true"}).Run())
		return len(parent.Below()) < 3
	})
	if left := parent.Below(); !slices.Contains(left, foreign) || !slices.Contains(left, inUse) {
		t.Errorf("left %v, want %s and %s", left, foreign, inUse)
	}
}
