package program_test

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

const hostVariable = "PROCTREE_TEST_HOST"

func TestMain(m *testing.M) {
	fixture.Main()
	testenv.RunAtOnce(8)
	m.Run()
}

// A host is this test, run again in a process of its own.
type host struct {
	fixture.Board
	cmd   *exec.Cmd
	input io.Closer // the host exits when it ends
}

// startHost returns when the host has run body. In the host it does not return.
func startHost(t *testing.T, body func(fixture.Board), prepare ...func(*exec.Cmd)) *host {
	t.Helper()
	if dir := os.Getenv(hostVariable); dir != "" {
		board := fixture.Board{Dir: dir}
		body(board)
		must(t, board.Post("host"))
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}
	t.Parallel()
	fixture.Bystanders(t)
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	h := &host{Board: fixture.NewBoard(t), cmd: exec.Command(fixture.Path(), "-test.run="+pattern, "-test.timeout=55s")}
	h.cmd.Env = append(os.Environ(), hostVariable+"="+h.Dir, "GORACE=atexit_sleep_ms=0")
	h.cmd.Stdout, h.cmd.Stderr = os.Stderr, os.Stderr
	var err error
	h.input, err = h.cmd.StdinPipe()
	must(t, err)
	for _, adjust := range prepare {
		adjust(h.cmd)
	}
	must(t, h.cmd.Start())
	t.Cleanup(h.kill)
	h.Await(t, "host")
	return h
}

// startGuarded is startHost for one that calls NoOrphans first.
func startGuarded(t *testing.T, body func(fixture.Board), prepare ...func(*exec.Cmd)) *host {
	t.Helper()
	return startHost(t, func(b fixture.Board) {
		must(t, proctree.NoOrphans())
		body(b)
	}, prepare...)
}

func (h *host) kill() {
	_ = h.cmd.Process.Kill()
	_ = h.cmd.Wait()
}

func helpersOf(t *testing.T, pid int) []witness.Process {
	t.Helper()
	children, err := witness.Watch(pid).Children()
	must(t, err)
	return slices.DeleteFunc(children, func(p witness.Process) bool { return !helper.Is(p.Pid) })
}

// killAndOutlast kills the host, and waits until its helpers have done all that they will.
func (h *host) killAndOutlast(t *testing.T) {
	t.Helper()
	helpers := helpersOf(t, h.cmd.Process.Pid)
	h.kill()
	witness.AwaitGone(t, helpers...)
}

// stay leaves a mark, and stays.
func stay(b fixture.Board, name string) fixture.Step { return fixture.Do(b.Mark(name), fixture.Hang()) }

// daemon leaves one, and goes on once it has made its mark.
func daemon(b fixture.Board, how fixture.How, name string) fixture.Step {
	return fixture.Do(fixture.Daemon(how|fixture.NoStdio, stay(b, name)), b.After(name))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachDriver runs test with Drivers set to each default in turn.
func eachDriver(t *testing.T, test func(t *testing.T, only []proctree.Driver)) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			testenv.NeedDriver(t, d)
			test(t, []proctree.Driver{d})
		})
	}
}
