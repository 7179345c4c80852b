package conformance

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree/driver"
)

var optionalCases = []testCase{
	{"Lister", testLister},
	{"EmptyWaiter", testEmptyWaiter},
	{"Signaler", testSignaler},
	{"Suspender", testSuspender},
	{"EndWhileSuspended", testEndWhileSuspended},
	{"Releaser", testReleaser},
	{"ReleaseWhileSuspended", testReleaseWhileSuspended},
	{"ReleasedOutliveHost", testReleasedOutliveHost},
}

func pids(procs []witness.Process) (ids []int) {
	for _, p := range procs {
		ids = append(ids, p.Pid)
	}
	slices.Sort(ids)
	return ids
}

// expectMembers checks the backend's list, if it keeps one.
func (tr *tree) expectMembers(want ...witness.Process) {
	tr.t.Helper()
	lister, ok := tr.backend.(driver.Lister)
	if !ok {
		return
	}
	var got []int
	must(tr.t, guarded(tr.t, "Members", func() (err error) {
		got, err = lister.Members()
		return err
	}))
	got = slices.DeleteFunc(slices.Sorted(slices.Values(got)), isConsoleHost)
	if !slices.Equal(got, pids(want)) {
		tr.t.Errorf("Members = %v, want %v", got, want)
	}
}

func testLister(t *testing.T, s suite) {
	tr := s.open(t)
	optional[driver.Lister](tr)
	fixture.Bystanders(t)
	tr.grow(widest(tr.declared))
	tr.expectMembers(tr.Processes()...)
	tr.kill()
	tr.expectMembers()
}

// A member is still to write its output when the root exits.
func testEmptyWaiter(t *testing.T, s suite) {
	const size = 20_000
	tr := s.open(t)
	waiter := optional[driver.EmptyWaiter](tr)
	writer := fixture.Spawn(farthest(tr.declared), tr.Mark("writer"), tr.After("write"), fixture.Sleep(moment), fixture.Flood(1, size))
	spec := tr.spec(writer, tr.After("writer"))
	output := outputFile(t, tr.Board)
	spec.Files[1] = output
	tr.startSpec(spec)
	tr.expectExit(driver.Exit{})

	tr.expectExpiry("WaitEmpty", 0, waiter.WaitEmpty)
	tr.expectExpiry("WaitEmpty", moment, waiter.WaitEmpty)
	tr.post("write")
	tr.expectEmptied("WaitEmpty", waiter.WaitEmpty)
	if text, err := os.ReadFile(output.Name()); len(text) != size {
		t.Errorf("the member wrote %d bytes, want %d (%v)", len(text), size, err)
	}
	if err := tr.call("WaitEmpty", 0, waiter.WaitEmpty); err != nil {
		t.Errorf("WaitEmpty with an ended context on an empty tree: %v", err)
	}
}

// testSignaler uses the one signal that every system has.
func testSignaler(t *testing.T, s suite) {
	tr := s.open(t)
	signaler := optional[driver.Signaler](tr)
	tr.start(fixture.Spawn(farthest(tr.declared), responder(tr.Board, "child")), responder(tr.Board, "root"))
	root := tr.await("root")
	tr.await("child")

	err := signaler.SignalRoot(os.Kill)
	if errors.Is(err, errors.ErrUnsupported) {
		testenv.Lacks(t, "SignalRoot", err.Error())
	}
	must(t, err)
	_, err = tr.tryWait(patience)
	must(t, err)
	witness.Gone(t, root)
	expectAnswer(t, tr.Board, "child")
	if err := signaler.SignalRoot(os.Kill); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("SignalRoot after the root's exit returned %v, want os.ErrProcessDone", err)
	}
	must(t, signaler.Signal(os.Kill))
	expectEventuallyGone(t, tr.Board)
}

func testSuspender(t *testing.T, s suite) {
	tr := s.open(t)
	suspender := optional[driver.Suspender](tr)
	fixture.Bystanders(t)
	tr.start(fixture.Spawn(farthest(tr.declared), responder(tr.Board, "child")), responder(tr.Board, "root"))
	members := []witness.Process{tr.await("root"), tr.await("child")}

	for range 2 { // one Resume must undo both
		must(t, tr.call("Suspend", patience, suspender.Suspend))
	}
	tr.post("ping")
	time.Sleep(2 * moment)
	if ran := append(tr.Marks("root-pong"), tr.Marks("child-pong")...); len(ran) > 0 {
		t.Errorf("%v ran after Suspend", ran)
	}
	tr.expectMembers(members...)
	must(t, guarded(t, "Resume", suspender.Resume))
	expectAnswer(t, tr.Board, "root")
	expectAnswer(t, tr.Board, "child")
}

func testEndWhileSuspended(t *testing.T, s suite) {
	for _, e := range endings {
		t.Run(e.name, func(t *testing.T) {
			tr := s.open(t)
			suspender := optional[driver.Suspender](tr)
			shape := widest(tr.declared)
			tr.grow(shape)
			must(t, tr.call("Suspend", patience, suspender.Suspend))
			e.end(tr, shape)
		})
	}
}

// release leaves a responder named "leftover" on b, and lets go of it.
func release(tr *tree, b fixture.Board) (cgroup string) {
	releaser := optional[driver.Releaser](tr)
	tr.start(fixture.Spawn(fixture.Plain, responder(b, "leftover")), b.After("leftover"))
	tr.expectExit(driver.Exit{})
	cgroup = cgroupOfTree(b.Await(tr.t, "leftover"))
	must(tr.t, guarded(tr.t, "Release", releaser.Release))
	return cgroup
}

func testReleaser(t *testing.T, s suite) {
	tr := s.open(t)
	cgroup := release(tr, tr.Board)
	tr.close()
	expectRemoved(t, cgroup)
	expectAnswer(t, tr.Board, "leftover")
}

// Nothing could resume the members afterwards.
func testReleaseWhileSuspended(t *testing.T, s suite) {
	tr := s.open(t)
	releaser, suspender := optional[driver.Releaser](tr), optional[driver.Suspender](tr)
	tr.start(fixture.Spawn(fixture.Plain, responder(tr.Board, "leftover")), tr.After("leftover"))
	tr.expectExit(driver.Exit{})
	must(t, tr.call("Suspend", patience, suspender.Suspend))
	must(t, guarded(t, "Release", releaser.Release))
	tr.close()
	expectAnswer(t, tr.Board, "leftover")
}

func testReleasedOutliveHost(t *testing.T, s suite) {
	members, _ := killed.stage(t, func(b fixture.Board) {
		tr := s.open(t)
		release(tr, b)
		tr.close()
	})
	time.Sleep(moment)
	expectAnswer(t, members, "leftover")
}
