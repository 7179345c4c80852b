package conformance

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree/driver"
)

var stoppingCases = []testCase{
	{"GraceIsForTheWholeTree", testGraceIsForTheWholeTree},
	{"LockAndPortAreFree", testLockAndPortAreFree},
	{"KillWhileGrowing", testKillWhileGrowing},
	{"RacingCalls", testRacingCalls},
	{"OddProcess", testOddProcess},
	{"StartingThreadExits", testStartingThreadExits},
	{"FiftyTrees", testFiftyTrees},
	{"Siblings", testSiblings},
	{"NestedTree", testNestedTree},
}

// slowCleaner is a wrapper that dies when asked, and a child that takes a while.
func slowCleaner(b fixture.Board) fixture.Step {
	cleanUp := fixture.OnStop(fixture.Sleep(300*time.Millisecond), b.Mark(fixture.MarkCleaned), fixture.Exit(0))
	return fixture.Do(b.Mark("wrapper"), fixture.Spawn(fixture.Plain, cleanUp, responder(b, "child")), fixture.WaitChildren())
}

func expectCleaned(t *testing.T, b fixture.Board) {
	t.Helper()
	if len(b.Marks(fixture.MarkCleaned)) == 0 {
		t.Error("a member did not get to finish its clean-up")
	}
}

func testGraceIsForTheWholeTree(t *testing.T, s suite) {
	needs(t, s.declared.Graceful, "Graceful")
	tr := s.open(t)
	tr.start(slowCleaner(tr.Board))
	tr.await("child")
	tr.terminate()
	expectCleaned(t, tr.Board)
}

// A large process takes a while to die, and gives up its files last.
func testLockAndPortAreFree(t *testing.T, s suite) {
	tr := s.open(t)
	tr.start(fixture.Spawn(fixture.Plain, fixture.Allocate(64<<20), fixture.Lock(tr.path("lock")),
		fixture.Listen(tr.path("address")), responder(tr.Board, "holder")), fixture.Hang())
	tr.await("holder")
	address, err := os.ReadFile(tr.path("address"))
	must(t, err)

	must(t, tr.call("Kill", patience, func(ctx context.Context) error {
		if err := tr.backend.Kill(ctx); err != nil {
			return err
		}
		if locked, err := fixture.Locked(tr.path("lock")); locked || err != nil {
			return errors.Join(errors.New("a member's lock is not free when Kill returns"), err)
		}
		listener, err := net.Listen("tcp", string(address))
		if err != nil {
			return errors.Join(errors.New("a member's port is not free when Kill returns"), err)
		}
		return listener.Close()
	}))
}

// Each round kills a forking tree at a later stage of its growth.
func testKillWhileGrowing(t *testing.T, s suite) {
	for marks := range 4 {
		tr := s.open(t)
		tr.start(fixture.ShapeNumber(7).Steps(tr.Board)...)
		witness.Eventually(t, "the tree to grow", func() bool { return len(tr.Processes()) >= marks })
		tr.kill()
	}
}

func testRacingCalls(t *testing.T, s suite) {
	tr := s.open(t)
	tr.grow(fixture.ShapeNumber(2))
	var exits [2]driver.Exit
	var calls sync.WaitGroup
	for i := range exits {
		calls.Go(func() {
			var err error
			if exits[i], err = tr.tryWait(patience); err != nil {
				t.Errorf("Wait: %v", err)
			}
		})
		// Losing to Close may be an error, but not a wait without end.
		for name, method := range map[string]func(context.Context) error{"Terminate": tr.backend.Terminate, "Kill": tr.backend.Kill} {
			calls.Go(func() {
				if err := tr.call(name, patience, method); err == nil {
					witness.Gone(t, tr.Processes()...)
				} else if errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("%s missed the tree's end", name)
				}
			})
		}
		calls.Go(tr.close)
	}
	calls.Wait()
	tr.Gone(t)
	for _, exit := range exits {
		tr.expectExit(exit)
	}
}

func testOddProcess(t *testing.T, s suite) {
	// Windows allows a command line 32,767 characters, and Linux an argument 128 KiB.
	odd := fixture.Note(strings.Repeat("x", 100_000))
	if onWindows {
		odd = fixture.Note(strings.Repeat("x", 25_000))
	}
	if runtime.GOOS == "linux" {
		odd = fixture.Do(odd, fixture.Rename("a) Z 1 1\n(\xff"))
	}
	tr := s.open(t)
	tr.start(fixture.Spawn(farthest(tr.declared), odd, responder(tr.Board, "odd")), responder(tr.Board, "root"))
	tr.expectMembers(tr.await("root"), tr.await("odd"))
	tr.kill()
}

// farthest returns how far from its parent a child can start and stay a member.
func farthest(declared driver.Guarantees) fixture.How {
	if declared.Tracked {
		return fixture.NewSession
	}
	return fixture.Plain
}

func testStartingThreadExits(t *testing.T, s suite) {
	tr := s.open(t)
	spec := tr.spec(responder(tr.Board, "root"))
	must(t, guarded(t, "Start", func() error {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		_, err := tr.backend.Start(t.Context(), spec)
		return err
	}))
	tr.await("root")
	time.Sleep(moment)
	expectAnswer(t, tr.Board, "root")
}

// Were a tree to inherit another's pipe, that one would not see its end.
func testFiftyTrees(t *testing.T, s suite) {
	trees, inputs := make([]*tree, 50), make([]*os.File, 50)
	var starts []func()
	for i := range trees {
		tr := s.open(t)
		spec := tr.spec(fixture.Drain())
		trees[i] = tr
		spec.Files[0], inputs[i] = pipe(t)
		starts = append(starts, func() {
			if _, err := tr.backend.Start(t.Context(), spec); err != nil {
				t.Errorf("Start: %v", err)
			}
		})
	}
	must(t, guarded(t, "starting 50 trees at once", func() error {
		var all sync.WaitGroup
		for _, start := range starts {
			all.Go(start)
		}
		all.Wait()
		return nil
	}))
	for i, tr := range trees {
		must(t, inputs[i].Close())
		tr.expectExit(driver.Exit{})
	}
}

// The tree that ends is younger than one sibling and older than the other.
func testSiblings(t *testing.T, s suite) {
	startSibling := func(t *testing.T) *tree {
		tr := s.open(t)
		orphan := fixture.Spawn(fixture.Plain, fixture.Spawn(farthest(tr.declared), responder(tr.Board, "orphan")))
		tr.start(orphan, fixture.WaitChildren(), responder(tr.Board, "sibling"))
		tr.await("sibling")
		tr.await("orphan")
		return tr
	}
	for _, e := range endings {
		t.Run(e.name, func(t *testing.T) {
			older, tr := startSibling(t), s.open(t)
			shape := widest(tr.declared)
			tr.grow(shape)
			younger := startSibling(t)
			fixture.Bystanders(t)
			e.end(tr, shape)
			for _, sibling := range []*tree{older, younger} {
				expectAnswer(t, sibling.Board, "sibling")
				expectAnswer(t, sibling.Board, "orphan")
			}
		})
	}
}

// The root is itself a host, with a tree of the same driver. The inner grace is
// long, so that only the outer backend can have ended the inner tree.
func testNestedTree(t *testing.T, s suite) {
	needs(t, s.declared.Tracked, "Tracked")
	if b, ok := asHost(t); ok {
		inner := s.openWith(t, driver.Config{Grace: fixture.Lifetime})
		inner.start(fixture.IgnoreStop(), fixture.Daemon(fixture.Plain, fixture.IgnoreStop(), responder(b, "daemon")), responder(b, "inner"))
		select {}
	}
	tr := s.open(t)
	spec := tr.spec()
	spec.Args, spec.Env = hostArgv(t), hostEnv(tr.Board)
	tr.startSpec(spec)
	tr.await("inner")
	tr.await("daemon")
	cgroup := cgroupOfTree(tr.await(markHost))
	tr.kill()
	tr.close()
	expectRemoved(t, cgroup)
}
