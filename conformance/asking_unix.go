//go:build unix

package conformance

import (
	"context"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// counting leaves the mark name+"-asked" for each request, which it outlives.
func counting(b fixture.Board, name string) fixture.Step {
	return fixture.OnStop(b.Mark(name + "-asked"))
}

// terminateWhile keeps a call of Terminate going until watch returns. Then each
// of the named members must have been asked once.
func (tr *tree) terminateWhile(watch func(), askedOnce ...string) {
	tr.t.Helper()
	ctx, cancel := context.WithCancel(tr.t.Context())
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		_ = tr.backend.Terminate(ctx) // the members outlast it
	}()
	defer func() {
		cancel()
		must(tr.t, guarded(tr.t, "Terminate", func() error { <-returned; return nil }))
	}()

	watch()
	time.Sleep(moment)
	for _, name := range askedOnce {
		if got := len(tr.Marks(name + "-asked")); got != 1 {
			tr.t.Errorf("the %s was asked %d times, want once", name, got)
		}
	}
}

// The grandchild would die of a request, and its parent outlives the root.
func testRootFirst(t *testing.T, s suite) {
	needs(t, s.declared.Graceful, "Graceful")
	tr := s.openWith(t, driver.Config{RootFirst: true, Grace: 2 * fixture.Lifetime})
	grandchild := fixture.Spawn(fixture.Plain, responder(tr.Board, "grandchild"))
	child := fixture.Spawn(fixture.Plain, counting(tr.Board, "child"), grandchild, tr.Mark("child"), fixture.Hang())
	tr.start(counting(tr.Board, "root"), child, tr.After("child"), tr.After("grandchild"), tr.Mark("root"), tr.After("exit"))
	tr.await("root")
	tr.terminateWhile(func() {
		tr.await("root-asked")
		time.Sleep(moment)
		if len(tr.Marks("child-asked")) > 0 {
			t.Error("the child was asked while the root was alive")
		}
		tr.post("exit")
		tr.await("child-asked")
	}, "root", "child")
	expectAnswer(t, tr.Board, "grandchild")
}

func testRootFirstAsksTheRest(t *testing.T, s suite) {
	needs(t, s.declared.Graceful, "Graceful")
	tr := s.openWith(t, driver.Config{RootFirst: true, Grace: 4 * moment})
	child := fixture.Spawn(fixture.Plain, counting(tr.Board, "child"), tr.Mark("child"), fixture.Hang())
	tr.start(counting(tr.Board, "root"), child, tr.After("child"), tr.Mark("root"), fixture.Hang())
	tr.await("root")
	tr.terminateWhile(func() {
		tr.await("root-asked")
		tr.await("child-asked")
	}, "root", "child")
}

// The root would die of a request. It works for a while once the host's death
// has ended its input.
func testLingerWaits(t *testing.T, s suite) {
	needs(t, s.declared.DiesWithHost, "DiesWithHost")
	members, _ := killed.stage(t, func(b fixture.Board) {
		tr := s.openWith(t, driver.Config{Linger: fixture.Lifetime})
		spec := tr.spec(b.Mark("root"), fixture.Drain(), fixture.Sleep(2*time.Second), b.Mark(fixture.MarkCleaned))
		spec.Files[0], _ = pipe(t)
		tr.startSpec(spec)
		b.Await(t, "root")
	})
	witness.AwaitGone(t, members.Processes()...)
	expectCleaned(t, members)
}

func testLingerEnds(t *testing.T, s suite) {
	expectGraceAfterHostDeath(t, s, moment)
}
