//go:build unix

package program_test

import (
	"errors"
	"os"
	osexec "os/exec"
	"os/signal"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

const programSuffix = ""

func detaching() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
func awaitTies()                      {}

func inOwnJob(cmd *osexec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// saver leaves a mark for each request, and takes d to save after the first.
func saver(b fixture.Board, name string, d time.Duration) fixture.Step {
	return fixture.Do(fixture.OnStop(b.Mark(name+" asked")), b.Mark(name), b.After(name+" asked"), fixture.Sleep(d), b.Mark(name+" saved"))
}

func wantSaved(t *testing.T, b fixture.Board, name string) {
	t.Helper()
	b.Await(t, name+" saved")
	if asked := len(b.Marks(name + " asked")); asked != 1 {
		t.Errorf("%s was asked %d times", name, asked)
	}
}

func TestEachIsAskedOnceAndGetsItsOwnGrace(t *testing.T) {
	var names []string
	for _, d := range proctree.DefaultDrivers() {
		if _, err := testenv.Probe(d, driver.Config{}); err == nil {
			names = append(names, d.Name())
		}
	}
	const beyondDefault = stop.Linger + stop.Grace + time.Second
	h := startGuarded(t, func(b fixture.Board) {
		for _, d := range proctree.DefaultDrivers() {
			if slices.Contains(names, d.Name()) {
				cmd := proctree.Command(fixture.Path(), fixture.Args(saver(b, d.Name(), beyondDefault))...)
				cmd.Drivers, cmd.Grace = []proctree.Driver{d}, time.Minute
				cmd.Cleanup = []proctree.Cleanup{{Args: fixture.Argv(fixture.Sleep(time.Second), b.Mark(d.Name()+" cleaned"))}}
				must(t, cmd.Start())
				b.Await(t, d.Name())
			}
		}
		tracked := fixture.Command(saver(b, "tracked", beyondDefault))
		_, err := proctree.Track(tracked, proctree.Options{Grace: time.Minute})
		must(t, errors.Join(err, tracked.Start(), fixture.Command(saver(b, "plain", 2*time.Second)).Start()))
		b.Await(t, "tracked")
		b.Await(t, "plain")
	})
	h.kill()
	for _, name := range append(names, "tracked", "plain") {
		wantSaved(t, h.Board, name)
	}
	for _, name := range names {
		h.Await(t, name+" cleaned")
	}
}

func TestAnOuterTreeDoesNotAskAgain(t *testing.T) {
	h := startGuarded(t, func(b fixture.Board) {
		must(t, fixture.Command(saver(b, "marked", 3*time.Second)).Start())
		unmarked := fixture.Command(saver(b, "unmarked", 3*time.Second))
		unmarked.Env = []string{}
		must(t, unmarked.Start())
		b.Await(t, "marked")
		b.Await(t, "unmarked")
	})
	outer, err := proctree.Attach(h.cmd.Process.Pid, proctree.Options{Grace: time.Hour})
	must(t, err)
	defer outer.Close()
	must(t, outer.Stop(t.Context()))
	wantSaved(t, h.Board, "marked")
	wantSaved(t, h.Board, "unmarked")
}

func TestCtrlCIsNotFollowedByARequest(t *testing.T) {
	h := startGuarded(t, func(b fixture.Board) {
		drain := fixture.On(syscall.SIGINT, fixture.Sleep(3*stop.Linger), b.Mark("drained"), fixture.Exit(0))
		must(t, fixture.Command(drain, daemon(b, fixture.Plain, "daemon"), stay(b, "child")).Start())
		b.Await(t, "child")
	}, inOwnJob, func(*osexec.Cmd) {
		if proctable.OS != "linux" || signal.Ignored(syscall.SIGINT) {
			t.Skip("only Linux tells what the host died of, and a shell's background job ignores the key")
		}
	})
	must(t, syscall.Kill(-h.cmd.Process.Pid, syscall.SIGINT))
	h.Await(t, "drained")
	witness.AwaitGone(t, h.Await(t, "daemon"))
}

func TestTheProgramKeepsItsPlaceAndItsChildren(t *testing.T) {
	startHost(t, func(fixture.Board) {
		parent, group := os.Getppid(), syscall.Getpgrp()
		must(t, proctree.NoOrphans())
		if os.Getppid() != parent || syscall.Getpgrp() != group {
			t.Fatal("the program has moved")
		}
		cmd := fixture.Command(fixture.Exit(7))
		must(t, cmd.Start())
		var status syscall.WaitStatus
		if pid, err := syscall.Wait4(-1, &status, 0, nil); pid != cmd.Process.Pid || status.ExitStatus() != 7 {
			t.Fatalf("wait gave %d, %v and %v for the child %d", pid, status, err, cmd.Process.Pid)
		}
	})
}

func TestAnExecIsNoDeath(t *testing.T) {
	h := startGuarded(t, func(b fixture.Board) {
		must(t, fixture.Command(daemon(b, fixture.Plain, "sidecar")).Run())
		must(t, syscall.Exec(fixture.Path(), fixture.Argv(fixture.Sleep(4*stop.Linger), stay(b, "host")), os.Environ()))
	})
	witness.Alive(t, h.Await(t, "sidecar"))
	h.kill()
	witness.AwaitGone(t, h.Await(t, "sidecar"))
}

func TestAKilledHelperIsReplaced(t *testing.T) {
	h := startGuarded(t, func(b fixture.Board) {
		must(t, fixture.Command(daemon(b, fixture.Plain, "daemon")).Run())
		first := helpersOf(t, os.Getpid())[0]
		must(t, first.Kill())
		witness.Eventually(t, "a new helper", func() bool {
			return slices.ContainsFunc(helpersOf(t, os.Getpid()), func(p witness.Process) bool { return p.Pid != first.Pid })
		})
		next := proctree.Command(fixture.Path(), fixture.Args()...)
		next.Drivers = []proctree.Driver{pgroup.Driver{}}
		must(t, next.Run()) // which waits until that has been told all
	})
	h.kill()
	witness.AwaitGone(t, h.Await(t, "daemon"))
}
