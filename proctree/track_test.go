package proctree_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func track(t *testing.T, cmd *exec.Cmd, opts proctree.Options) *proctree.Attached {
	t.Helper()
	tree, err := proctree.Track(cmd, opts)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(tree.Kill(), tree.Close())) })
	return tree
}

func TestTrackOutlastsAKillOfTheRoot(t *testing.T) {
	t.Parallel()
	for _, shape := range fixture.Shapes() {
		t.Run(shape.Name, func(t *testing.T) {
			t.Parallel()
			fixture.Bystanders(t)
			board := fixture.NewBoard(t)
			cmd := fixture.Command(append([]fixture.Step{board.After("started")}, shape.Steps(board)...)...)
			tree := track(t, cmd, proctree.Options{Grace: 100 * time.Millisecond})
			if shape.Needs > fixture.ReachOf(tree.Guarantees()) && proctable.OS != "linux" && shape.Number != 5 {
				t.Skip("this is beyond what is guaranteed")
			}
			must(t, errors.Join(cmd.Start(), board.Post("started")))
			board.Await(t, fixture.MarkRoot)
			_, _ = cmd.Process.Kill(), cmd.Wait()
			if members, err := tree.Members(); err != nil || len(members) == 0 && len(witness.Living(board.Processes()...)) > 0 {
				t.Errorf("Members = %v, %v", members, err)
			}
			must(t, tree.Stop(t.Context()))
			board.Gone(t)
			if root := tree.Root(); root.Pid != cmd.Process.Pid {
				t.Errorf("the root is %v, want %d", root, cmd.Process.Pid)
			}
		})
	}
}

func TestTrackLeavesTheCommandToItsStarter(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	cmd := fixture.Command(fixture.Daemon(fixture.NoStdio, board.Mark("daemon"), fixture.Hang()), board.After("daemon"), fixture.PrintEnv(), fixture.Exit(3))
	tree := track(t, cmd, proctree.Options{})
	if cmd.Env != nil || cmd.SysProcAttr != nil || cmd.Path != fixture.Path() {
		t.Errorf("Track has changed the command: %#v", cmd)
	}
	env := []string{"PROCTREE_MARKER=another", "ONLY=this"}
	cmd.Env = slices.Clone(env)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 3 {
		t.Errorf("Output failed with %v", err)
	}
	if !strings.Contains(string(out), "ONLY=this") || strings.Contains(string(out), "PATH=") && runtime.GOOS != "windows" {
		t.Errorf("the command's environment was %q", out)
	}
	if !slices.Equal(cmd.Env, env) || cmd.SysProcAttr != nil {
		t.Errorf("the command was left with %q and %v", cmd.Env, cmd.SysProcAttr)
	}
	if members, err := tree.Members(); err != nil || len(members) != 1 || members[0].Pid != board.Await(t, "daemon").Pid {
		t.Errorf("Members = %v, %v", members, err)
	}
	must(t, errors.Join(tree.Signal(syscall.Signal(0)), tree.Signal(os.Kill), tree.Wait(t.Context())))
	board.Gone(t)
	wantError(t, tree.Signal(os.Kill), "", os.ErrProcessDone)
}

func TestTrackKeepsTheContext(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := exec.CommandContext(ctx, fixture.Path(), fixture.Args(board.Mark("root"), fixture.Hang())...)
	track(t, cmd, proctree.Options{})
	must(t, cmd.Start())
	board.Await(t, "root")
	if cancel(); cmd.Wait() == nil || cmd.ProcessState.ExitCode() == fixture.ExitExpired {
		t.Errorf("the command ended with %v", cmd.ProcessState)
	}
	late := exec.CommandContext(ctx, fixture.Path(), fixture.Args()...)
	track(t, late, proctree.Options{})
	wantError(t, late.Start(), "", context.Canceled)
}

func TestTrackCostsNothingBeforeTheStartOrAfterTheEnd(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	ours := func() bool {
		stacks := make([]byte, 1<<20)
		return regexp.MustCompile(`go-proctree/(internal/engine|internal/backend|backends)`).Match(stacks[:runtime.Stack(stacks, true)])
	}
	unstarted, missing := fixture.Command(), exec.Command("no-such-program")
	for _, cmd := range []*exec.Cmd{unstarted, missing} {
		tree := track(t, cmd, proctree.Options{})
		if cmd == missing {
			wantError(t, cmd.Start(), "", exec.ErrNotFound)
		}
		members, err := tree.Members()
		must(t, errors.Join(err, tree.Wait(t.Context()), tree.Stop(t.Context())))
		children, err := witness.Watch(os.Getpid()).Children()
		if must(t, err); len(members)+len(children) > 0 || tree.Root().Pid != 0 || ours() {
			t.Errorf("there are the members %v, the children %v, the root %v, or a goroutine", members, children, tree.Root())
		}
	}
	must(t, unstarted.Run())
	witness.Eventually(t, "the tree to free itself", func() bool { return !ours() })
}

func TestTrackRacesWithTheStart(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	for range 10 {
		cmd := fixture.Command(fixture.Spawn(fixture.NewSession, board.Mark("child"), fixture.Hang()), fixture.Hang())
		tree := track(t, cmd, proctree.Options{})
		var calls sync.WaitGroup
		calls.Go(func() { _, _ = tree.Members() })
		calls.Go(func() { _, _, _ = tree.Root(), tree.Guarantees(), tree.Spared() })
		calls.Go(func() { _ = tree.Stop(t.Context()) })
		must(t, cmd.Start())
		calls.Go(func() { _ = cmd.Wait() })
		must(t, tree.Kill())
		calls.Wait()
	}
	board.Gone(t)
}

func TestTrackRefusals(t *testing.T) {
	t.Parallel()
	ran, tracked := fixture.Command(), fixture.Command()
	must(t, ran.Run())
	has := track(t, tracked, proctree.Options{}).Guarantees()
	windows := runtime.GOOS == "windows"
	if want := (proctree.Guarantees{Graceful: !windows, Tracked: windows || proctable.OS == "linux", Contained: windows, DiesWithHost: true}); has != want {
		t.Errorf("Guarantees = %+v, want %+v", has, want)
	}
	for want, c := range map[string]struct {
		cmd  *exec.Cmd
		opts proctree.Options
	}{
		"no command":       {},
		"already started":  {cmd: ran},
		"already tracked":  {cmd: tracked},
		"Track takes only": {fixture.Command(), proctree.Options{IdleTimeout: never}},
		"does not provide": {fixture.Command(), proctree.Options{Require: proctree.Guarantees{Graceful: true, Contained: true}}},
	} {
		_, err := proctree.Track(c.cmd, c.opts)
		if windows && c.opts.Require.Graceful {
			want = "CTRL_BREAK"
		}
		wantError(t, err, want)
	}
}

func TestTrackCloseWaitsForAStop(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("a tracked tree has no grace here")
	}
	board := fixture.NewBoard(t)
	cmd := fixture.Command(fixture.OnStop(board.Mark("asked"), fixture.Sleep(200*time.Millisecond), fixture.Exit(0)), board.Mark("root"), fixture.Hang())
	tree := track(t, cmd, proctree.Options{Grace: never})
	must(t, cmd.Start())
	board.Await(t, "root")
	go func() { _ = tree.Stop(t.Context()) }()
	board.Await(t, "asked")
	must(t, tree.Close())
	board.Gone(t)
	must(t, cmd.Wait())
}
