//go:build !imitatemacos

package scanning_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/backends/polling"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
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

// startDaemon has a tree run a script once Start has returned. The script leaves a
// daemon, whose id goes to the file $0.
func startDaemon(t *testing.T, d proctree.Driver, script string) (*proctree.Cmd, witness.Process) {
	file := filepath.Join(t.TempDir(), "pid")
	cmd := proctree.Command("sh", "-c", "read started; "+script+"; exec sleep 50", file)
	cmd.Drivers, cmd.Foreground = []proctree.Driver{d}, true
	stdin, err := cmd.StdinPipe()
	must(t, errors.Join(err, cmd.Start()))
	t.Cleanup(func() { _ = cmd.Kill() })
	must(t, stdin.Close())
	var pid int
	witness.Eventually(t, "the daemon", func() bool {
		text, _ := os.ReadFile(file)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	daemon := witness.Watch(pid)
	t.Cleanup(func() { _ = daemon.Kill() })
	return cmd, daemon
}

func TestTheStampFindsDaemonsWithNoMarker(t *testing.T) {
	t.Parallel()
	testenv.NeedProgram(t, "setsid")
	for name, c := range map[string]struct{ program, script string }{
		"empty":       {"sh", `setsid -f env -i /bin/sh -c 'echo $$ >$0; exec sleep 50' "$0"`},
		"overwritten": {"perl", `setsid -f perl -e '$file = shift; $0 = "x" x 100000; open F, ">$file"; print F $$; close F; sleep 50' "$0"`},
		"hidden":      {"ssh-agent", `setsid -f ssh-agent -a "$0.socket" sh -c 'echo $SSH_AGENT_PID >$0; exec sleep 45' "$0"`},
	} {
		for _, d := range []proctree.Driver{pgroup.Driver{}, polling.Driver{}} {
			t.Run(name+"/"+d.Name(), func(t *testing.T) {
				testenv.NeedProgram(t, c.program)
				cmd, daemon := startDaemon(t, d, c.script)
				_, others := startDaemon(t, d, c.script)
				must(t, cmd.Kill())
				witness.Gone(t, daemon)
				witness.Alive(t, others)
			})
		}
	}
}

// An inner host has let go of a bare daemon, which has the inner tree's stamp.
func TestTheStampOfANestedTreeKeepsTheOuterOne(t *testing.T) {
	board := fixture.SharedBoard(t)
	onPgroup := []proctree.Driver{pgroup.Driver{}}
	if os.Getenv("STAMP_TEST_INNER") != "" {
		board.Await(t, "outer started")
		inner := proctree.Command(fixture.Path(), fixture.Args(board.After("inner started"), fixture.Daemon(fixture.EmptyEnv|fixture.NoStdio, board.Mark("daemon"), fixture.Hang()))...)
		inner.Drivers, inner.KeepLeftovers, inner.Settle = onPgroup, true, -1
		must(t, errors.Join(inner.Start(), board.Post("inner started"), inner.Wait()))
		board.Await(t, "daemon")
		return
	}
	if strconv.IntSize < 64 || proctable.StampOf(os.Getpid()) != 0 {
		t.Skip("a stamp has room only for the outermost tree and the innermost")
	}
	outer := proctree.Command(fixture.Path(), "-test.run=^"+t.Name()+"$")
	outer.Drivers, outer.Settle, outer.Env = onPgroup, -1, append(os.Environ(), "STAMP_TEST_INNER=1")
	must(t, errors.Join(outer.Start(), board.Post("outer started"), outer.Wait()))
	witness.Gone(t, board.Await(t, "daemon"))
}

// The host is so late that the root has a child, and a daemon with the marker.
func TestALateStampIsSpread(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	root := fixture.Command(
		fixture.Spawn(fixture.EmptyEnv, board.Mark("child"), fixture.Hang()), fixture.Daemon(fixture.Plain, board.Mark("daemon"), fixture.Hang()),
		board.Mark("root"), fixture.Hang())
	root.Env = append(os.Environ(), "PROCTREE_MARKER=late")
	stranger := fixture.Command(board.Mark("stranger"), fixture.Hang())
	for _, cmd := range []*exec.Cmd{root, stranger} {
		must(t, cmd.Start())
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	}
	names := []string{"root", "child", "daemon", "stranger"}
	for _, name := range names {
		board.Await(t, name)
	}
	entry, err := proctable.System.Lookup(root.Process.Pid)
	must(t, err)
	tree := members.Tree{Table: proctable.System, Root: entry.ID, Token: "late", Stamp: proctable.NewStamp(proctable.TreeNumber(uint64(os.Getpid())))}
	tree.SpreadStamp()
	for _, name := range names {
		if got := proctable.StampOf(board.Await(t, name).Pid); (got == tree.Stamp) != (name != "stranger") {
			t.Errorf("the %s has the stamp %d, and the tree %d", name, got, tree.Stamp)
		}
	}
}

func TestAHardLimitLeavesNoStampAndNoClaim(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	must(t, unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: 100, Max: 100}))
	cmd := proctree.Command("true")
	cmd.Drivers, cmd.Foreground, cmd.Require.Tracked = []proctree.Driver{pgroup.Driver{}}, true, true
	if err := cmd.Run(); !errors.Is(err, driver.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}
