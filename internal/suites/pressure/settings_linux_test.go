package pressure

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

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
		cmd.Settle = -1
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

		hiddenRoot := start(t, command(d, []string{dir + "/sleep", "50"}))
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

// The root is reaped during a long Settle, and a daemon outside the tree gets its
// number as a session. The host may or may not have had time to notice.
func TestStrangerGetsTheRootsNumber(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		if !testenv.InOwnPids(t) {
			return
		}
		for _, hostStopped := range []bool{false, true} {
			b, outside := fixture.NewBoard(t), fixture.NewBoard(t)
			h := host{Backend: d.Name(), Settle: long, IgnoreChildren: true, Board: b,
				Argv: fixture.Argv(fixture.Daemon(fixture.Plain, b.Mark("daemon"), fixture.Hang()), b.Mark("root"), b.After("go"))}.start(t)
			daemon, root, helper := b.Await(t, "daemon"), b.Await(t, "root"), helperOf(t, h)
			if hostStopped {
				halt(t, h)
			}
			time.Sleep(300 * time.Millisecond) // a scan counts on pids not coming round sooner
			must(t, b.Post("go"))
			stranger := strangerInSession(t, outside, root.Pid)
			must(t, h.Kill())
			witness.AwaitGone(t, daemon, helper)
			witness.Alive(t, stranger)
			wantRequests(t, outside, 0, "stranger")
		}
	})
}

// The same befalls a helper that is stopped during the grace, with the root alive.
func TestStrangerComesWhileTheHelperIsStopped(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		// A stopped reaper leaves the root a zombie, which keeps its number.
		if d.Name() == "reaper" || !testenv.InOwnPids(t) {
			return
		}
		b, outside := fixture.NewBoard(t), fixture.NewBoard(t)
		h := host{Backend: d.Name(), Grace: long, Board: b, Argv: fixture.Argv(counting(b, "root"))}.start(t)
		root, helper := b.Await(t, "root"), helperOf(t, h)
		must(t, exec.Command("true").Start()) // a scan that meets a zombie reads on, and can straddle the stop
		must(t, h.Kill())
		_, _ = syscall.Wait4(h.Pid, nil, 0, nil) // the exit of each of its threads continues the helper
		b.Await(t, "root-asked")
		halt(t, helper)
		must(t, root.Kill())
		_, _ = syscall.Wait4(root.Pid, nil, 0, nil) // orphans come to the namespace's first process
		stranger := strangerInSession(t, outside, root.Pid)
		time.Sleep(time.Second)
		must(t, syscall.Kill(helper.Pid, syscall.SIGCONT))
		witness.AwaitGone(t, helper)
		witness.Alive(t, stranger)
	})
}

// strangerInSession starts a daemon whose session has the number of a dead root.
func strangerInSession(t *testing.T, outside fixture.Board, session int) witness.Process {
	t.Helper()
	witness.Eventually(t, "the root's number", func() bool {
		must(t, os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(session-1)), 0))
		script := fmt.Sprintf(`if [ $$ = %d ]; then "$@" & fi`, session)
		leader := exec.Command("sh", append([]string{"-c", script, "sh"}, fixture.Argv(counting(outside, "stranger"))...)...)
		leader.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		must(t, leader.Run())
		return leader.Process.Pid == session
	})
	return outside.Await(t, "stranger")
}
