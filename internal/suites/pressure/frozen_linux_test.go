package pressure

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// The host undoes a SIGSTOP, so the guard is frozen instead.
func TestStartHonoursItsContextWhileTheGuardIsStopped(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	freezer := ownCgroup(t)
	start(t, command(driverNamed("pgroup"), fixture.Argv(fixture.Hang())))
	guard := helperOf(t, witness.Watch(os.Getpid()))
	must(t, os.WriteFile(freezer.Dir+"/cgroup.procs", []byte(strconv.Itoa(guard.Pid)), 0))
	must(t, os.WriteFile(freezer.Dir+"/cgroup.freeze", []byte("1"), 0))
	witness.Eventually(t, "the guard to freeze", func() bool {
		events, _ := os.ReadFile(freezer.Dir + "/cgroup.events")
		return bytes.Contains(events, []byte("frozen 1"))
	})

	// Start waits only once the guard's socket is full.
	run := func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		cmd := proctree.CommandContext(ctx, "true")
		cmd.Drivers = []proctree.Driver{driverNamed("pgroup")}
		began := time.Now()
		err := cmd.Start()
		if took := time.Since(began); took > helperctl.Timeout/2 {
			t.Fatalf("Start took %v, and gave %v", took, err)
		}
		if err == nil {
			_ = cmd.Wait() // the deadline may pass meanwhile
		}
		return err
	}
	var err error
	for i := 0; i < 2000 && err == nil; i++ {
		err = run()
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Start gave %v, want its context's error", err)
	}
	witness.Alive(t, guard)
}

// Both helpers sleep for longer than the cleaner would wait for the guard, and
// the cleaner wakes first.
func TestCleanupWaitsForTheKillAfterALongSleep(t *testing.T) {
	t.Parallel()
	const grace, cleanerLimit = time.Second, 10 * time.Second
	b := fixture.NewBoard(t)
	h := host{Backend: "pgroup", Grace: grace, Board: b, Argv: fixture.Argv(counting(b, "app")),
		Cleanup: []proctree.Cleanup{{Args: fixture.Argv(b.Mark("cleaned"))}}}.start(t)
	app, guard, cleaner := b.Await(t, "app"), childNamed(t, h, helper.Guard), childNamed(t, h, helper.Cleaner)
	must(t, h.Kill())
	b.Await(t, "app-asked")
	time.Sleep(grace / 10) // the cleaner gives no sign that it has begun to wait
	_, _ = syscall.Kill(guard.Pid, syscall.SIGSTOP), syscall.Kill(cleaner.Pid, syscall.SIGSTOP)
	time.Sleep(grace + cleanerLimit)
	_ = syscall.Kill(cleaner.Pid, syscall.SIGCONT)
	time.Sleep(grace / 2)
	if len(b.Marks("cleaned")) > 0 && app.Alive() {
		t.Error("the clean-up ran while the tree was alive")
	}
	_ = syscall.Kill(guard.Pid, syscall.SIGCONT)
	witness.AwaitGone(t, b.Await(t, "cleaned"), app, guard, cleaner)
}

func TestCleanupWaitsForAGuardThatWasReplaced(t *testing.T) {
	t.Parallel()
	b := fixture.NewBoard(t)
	h := host{Backend: "pgroup", Grace: time.Second, Board: b, Argv: fixture.Argv(fixture.Spawn(fixture.Plain, counting(b, "app")), fixture.Hang()),
		Cleanup: []proctree.Cleanup{{Args: fixture.Argv(b.Mark("cleaned"))}}}.start(t)
	app, first := b.Await(t, "app"), childNamed(t, h, helper.Guard)
	must(t, first.Kill())
	witness.Eventually(t, "a new guard", func() bool {
		children, _ := h.Children()
		return slices.ContainsFunc(children, func(p witness.Process) bool { return p.Name == helper.Guard && p.Pid != first.Pid })
	})
	time.Sleep(time.Second) // the host gives no sign that it has told both helpers
	must(t, h.Kill())
	b.Await(t, "cleaned")
	witness.Gone(t, app)
}
