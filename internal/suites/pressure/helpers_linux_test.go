package pressure

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/proctree/driver"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// The helper sleeps through the grace. ladder_test.go in package helper covers a
// sleep of any length.
func TestHelperStoppedDuringTheGrace(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		const grace = time.Second
		b := fixture.NewBoard(t)
		h := host{Backend: d.Name(), Grace: grace, Board: b, Argv: fixture.Argv(counting(b, "app"))}.start(t)
		app, helper := b.Await(t, "app"), helperOf(t, h)
		must(t, h.Kill())
		b.Await(t, "app-asked")
		_ = syscall.Kill(helper.Pid, syscall.SIGSTOP)
		time.Sleep(grace)
		_ = syscall.Kill(helper.Pid, syscall.SIGCONT)
		witness.AwaitGone(t, app, helper)
	})
}

func TestHelperNeedsNoMoreThreads(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		testenv.NeedRoot(t)
		cgroup, pass := delegate(t, d)
		if !testenv.InOwnProcess(t, pass) {
			return
		}
		becomeNobody(t, cgroup) // the limit does not bind root
		b := fixture.NewBoard(t)
		h := host{Backend: d.Name(), Grace: 100 * time.Millisecond, Board: b,
			Argv: []string{"sh", "-c", `trap "" TERM; for i in 1 2 3 4 5 6 7 8; do sleep 50 & done; : >"$0/ready"; wait`, b.Dir}}.start(t)
		witness.Eventually(t, "the tree", func() bool { return os.Remove(b.Dir+"/ready") == nil })
		helper := helperOf(t, h)
		must(t, errors.Join(unix.Prlimit(helper.Pid, unix.RLIMIT_NPROC, &unix.Rlimit{}, nil), h.Kill()))
		witness.AwaitGone(t, helper)
		b.Gone(t)
	})
}

func TestStopWithNoDescriptorToSpare(t *testing.T) {
	stopHandicapped(t, func(t *testing.T) (undo func() error) {
		var limit syscall.Rlimit
		must(t, errors.Join(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit), syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max})))
		return func() error { return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) }
	})
}

func TestStopWithOneDescriptorToSpare(t *testing.T) {
	stopHandicapped(t, func(t *testing.T) (undo func() error) {
		var limit syscall.Rlimit
		lowest, err := syscall.Dup(0)
		must(t, errors.Join(err, syscall.Close(lowest), syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)))
		must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: uint64(lowest) + 1, Max: limit.Max}))
		return func() error { return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) }
	})
}

func TestStopAfterDroppingPrivilege(t *testing.T) {
	testenv.NeedRoot(t)
	stopHandicapped(t, func(t *testing.T) (undo func() error) {
		must(t, syscall.Setresuid(nobody, nobody, -1))
		return func() error { return syscall.Setresuid(0, 0, -1) }
	})
}

func stopHandicapped(t *testing.T, handicap func(*testing.T) (undo func() error)) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		if !testenv.InOwnProcess(t) {
			return
		}
		b := fixture.NewBoard(t)
		cmd := command(d, fixture.Argv(fixture.Daemon(fixture.Plain, counting(b, "daemon")), b.Mark("root"), fixture.Hang()))
		cmd.Grace = time.Second
		start(t, cmd)
		b.Await(t, "daemon")
		cgroup := witness.Cgroup(b.Await(t, "root").Pid)
		undo := handicap(t)
		must(t, errors.Join(cmd.Stop(t.Context()), undo()))
		b.Gone(t)
		wantRequests(t, b, 1, "daemon")
		if _, err := os.Stat(cgroup); d.Name() == "cgroupv2" && err == nil {
			t.Errorf("%s is left", cgroup)
		}
	})
}

func TestStopAfterTheReaperWasKilled(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	b := fixture.NewBoard(t)
	cmd := start(t, command(driverNamed("reaper"), fixture.Argv(fixture.Daemon(fixture.EmptyEnv, b.Mark("daemon"), fixture.Hang()), b.Mark("root"), fixture.Hang())))
	daemon, root := b.Await(t, "daemon"), b.Await(t, "root")
	helper := helperOf(t, witness.Watch(os.Getpid()))
	must(t, helper.Kill())
	witness.AwaitGone(t, helper)
	if err := cmd.Stop(t.Context()); err == nil {
		t.Errorf("Stop returned nil; the daemon is alive: %v", daemon.Alive())
	}
	witness.Gone(t, root)
}

func TestStoppedGuardHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	run := func() error { return command(driverNamed("pgroup"), []string{"true"}).Run() }
	must(t, run())
	guard := helperOf(t, witness.Watch(os.Getpid()))
	halt(t, guard)
	for range 150 { // more than its socket holds
		must(t, run())
	}
	witness.Alive(t, guard) // woken, and not given up on
}

func TestLeftoverWithAHelpersName(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		b := fixture.NewBoard(t)
		cmd := command(d, fixture.Argv(fixture.Spawn(fixture.NewSession, fixture.Rename("proctree-guard"), b.Mark("named"), fixture.Hang()), b.After("named")))
		cmd.Settle, cmd.Grace = -1, witness.Patience
		must(t, cmd.Run())
		if r := cmd.Result(); len(r.Leftovers) != 1 || r.EndedBy != proctree.StepTerminate {
			t.Errorf("got %+v", r)
		}
	})
}

func TestLeftoverWithAHelpersVariables(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		must(t, errors.Join(err, syscall.Close(pair[0])))
		socket, b := os.NewFile(uintptr(pair[1]), "socket"), fixture.NewBoard(t)
		defer socket.Close()
		cmd := command(d, fixture.Argv(fixture.Spawn(fixture.NewSession, b.Mark("leftover"), fixture.Hang()), b.After("leftover")))
		cmd.Env = append(os.Environ(), "PROCTREE_HELPER=proctree-guard", "PROCTREE_HELPER_FD=1")
		cmd.Stdout, cmd.Settle = socket, -1
		must(t, cmd.Run())
		if r := cmd.Result(); len(r.Leftovers) != 1 {
			t.Errorf("got %+v", r)
		}
	})
}

// The socket is this test's, and the would-be helper its grandchild.
func TestHelperObeysOnlyItsParent(t *testing.T) {
	t.Parallel()
	ours, theirs, err := helper.Pair()
	must(t, errors.Join(err, syscall.Shutdown(int(ours), syscall.SHUT_WR)))
	defer ours.Close()
	cmd := exec.Command(testenv.NeedProgram(t, "bash"), "-c", `(exec -a proctree-reaper "$0"); echo $?`, fixture.Path())
	cmd.Env = []string{"PROCTREE_HELPER=proctree-reaper", "PROCTREE_HELPER_FD=3"}
	cmd.ExtraFiles = []*os.File{os.NewFile(uintptr(theirs), "socket")}
	defer cmd.ExtraFiles[0].Close()
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "125\n" {
		t.Errorf("got %q, %v; want it to decline, and not to run main", out, err)
	}
}

func TestStrayRoleVariableCostsNothing(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t, func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "PROCTREE_HELPER=proctree-guard") }) {
		return
	}
	for _, name := range []string{"reaper", "pgroup"} {
		cmd := command(driverNamed(name), []string{"true"})
		cmd.Require.DiesWithHost = true
		must(t, cmd.Run())
	}
}

// blockingLogger ends the context when it is warned, and then blocks.
type blockingLogger struct {
	proctree.Logger
	cancel  context.CancelFunc
	unblock <-chan struct{}
}

func (l blockingLogger) Warn(string, ...any) {
	l.cancel()
	<-l.unblock
}

// The capability gives root nothing. It does give a copy that nobody runs.
func TestCopyThatCouldChangeItsUserDeclines(t *testing.T) {
	t.Parallel()
	testenv.NeedRoot(t)
	if !testenv.InOwnProcess(t, func(cmd *exec.Cmd) {
		const effectiveRevision2, setUID = 0x02000001, 1 << 7
		caps, _ := binary.Append(nil, binary.LittleEndian, [5]uint32{effectiveRevision2, setUID})
		cmd.Path = publicBoard(t).Dir + "/capable"
		must(t, exec.Command("install", fixture.Path(), cmd.Path).Run()) // a file that we wrote could be busy
		testenv.Need(t, testenv.Root, syscall.Setxattr(cmd.Path, "security.capability", caps, 0))
	}) {
		return
	}
	becomeNobody(t, "")
	cmd := command(driverNamed("reaper"), []string{"true"})
	cmd.Drivers = append(cmd.Drivers, driverNamed("pgroup"))
	out, err := cmd.CombinedOutput()
	if r := cmd.Result(); err != nil || len(out) > 0 || r.Backend != "pgroup" || r.Guarantees.DiesWithHost {
		t.Errorf("got %q, %v and %+v", out, err, r)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	backend, _, err := driverNamed("pgroup").Open(driver.Config{Logger: blockingLogger{cancel: cancel, unblock: t.Context().Done()}})
	must(t, err)
	defer backend.Close()
	if _, err := backend.Start(ctx, &driver.Spec{}); !errors.Is(err, context.Canceled) {
		t.Errorf("with a blocked Logger, Start gave %v", err)
	}
}
