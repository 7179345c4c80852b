package conformance

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree/driver"
)

const (
	markReady = "ready" // the host has set the scene
	markDie   = "die"   // the case has seen it
)

// A death is a way for a host to go without closing its backend.
type death struct {
	name string
	die  func()
	// emptyWithin, if set, is how soon after the host its tree must be gone.
	emptyWithin time.Duration
}

var killed = death{name: "Killed", die: func() {
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Kill()
	}
}}

func hostDeathCases() []testCase {
	deaths := append([]death{
		killed,
		// On another goroutine, as when a test times out. On its own, a panic would run its clean-up.
		{name: "Panic", die: func() { go panic("the host panics on purpose") }},
		{name: "Exit", die: func() { os.Exit(3) }},
	}, systemDeaths...)

	cases := []testCase{{"Grace", testGraceAfterHostDeath}, {"NoHelper", func(t *testing.T, s suite) {
		testHostDeath(t, s, driver.Config{NoHelper: true}, killed)
	}}}
	for _, d := range deaths {
		cases = append(cases, testCase{d.name, func(t *testing.T, s suite) { testHostDeath(t, s, driver.Config{}, d) }})
	}
	return cases
}

// stage has a host run scene, which starts a tree, and die. It returns the
// tree's board and cgroup once the host's helpers have exited too. When t ends
// it checks that another child of the host, in no tree, was left alone.
func (d death) stage(t *testing.T, scene func(fixture.Board)) (members fixture.Board, cgroup string) {
	t.Helper()
	if b, ok := asHost(t); ok {
		d.play(t, b, scene)
	}
	b := fixture.NewBoard(t)
	h := startHost(t, b, nil)
	if !h.reached(t, b, markReady) {
		h.verdict(t, b)
		t.Fatal("the host exited before it had started its tree")
	}
	members, outside := stageBoards(t, b)
	outsider := outside.Await(t, "outsider")
	if living := witness.Living(members.Processes()...); len(living) > 0 {
		cgroup = cgroupOfTree(living[0])
	}
	helpers, err := h.Children()
	must(t, err)
	helpers = slices.DeleteFunc(helpers, func(p witness.Process) bool {
		return onWindows || p.Pid == outsider.Pid || slices.Contains(pids(members.Processes()), p.Pid)
	})

	must(t, b.Post(markDie))
	<-h.exited
	if d.emptyWithin > 0 {
		expectGoneWithin(t, members, d.emptyWithin)
	}
	if !eventually(func() bool { return len(witness.Living(helpers...)) == 0 }) {
		t.Errorf("helpers outlive their host: %v", witness.Living(helpers...))
	}
	t.Cleanup(func() { expectAnswer(t, outside, "outsider") })
	return members, cgroup
}

// play is the host's part. It does not return.
func (d death) play(t *testing.T, b fixture.Board, scene func(fixture.Board)) {
	defer reportSkip(t, b)
	members, outside := stageBoards(t, b)
	scene(members)
	outsider := fixture.Command(responder(outside, "outsider"))
	outsider.SysProcAttr = ownSession(false)
	must(t, outsider.Start())
	must(t, b.Post(markReady))
	b.Await(t, markDie)
	d.die()
	select {}
}

// stageBoards returns two boards inside b, which are swept with it.
func stageBoards(t *testing.T, b fixture.Board) (members, outside fixture.Board) {
	t.Helper()
	members, err := b.Sub("members")
	must(t, err)
	outside, err = b.Sub("outside")
	must(t, err)
	return members, outside
}

// testHostDeath is the tenth shape, with a daemon as far out as the driver sees.
func testHostDeath(t *testing.T, s suite, cfg driver.Config, d death) {
	needs(t, s.declared.DiesWithHost, "DiesWithHost")
	cfg.Grace = moment
	if testenv.Pinned(t) { // the contract names no time, but ours are prompt
		d.emptyWithin = cfg.Grace + 5*time.Second
	}
	members, cgroup := d.stage(t, func(b fixture.Board) {
		tr := s.openWith(t, cfg)
		needs(t, tr.declared.DiesWithHost, "DiesWithHost with "+requestOf(cfg))
		tr.start(fixture.IgnoreStop(), fixture.Spawn(fixture.Plain, widest(tr.declared).Steps(b)...), b.After(fixture.MarkRoot),
			fixture.Spawn(fixture.Plain, fixture.IgnoreStop(), b.Mark("stubborn"), fixture.Drain(), fixture.Hang()),
			b.Mark("first"), fixture.Hang())
		b.Await(t, "stubborn")
		b.Await(t, "first")
	})
	expectEventuallyGone(t, members)
	eventually(func() bool { _, err := os.Stat(cgroup); return err != nil })
	expectRemoved(t, cgroup)
}

func testGraceAfterHostDeath(t *testing.T, s suite) { expectGraceAfterHostDeath(t, s, 0) }

// The grace outlasts the case's patience, so it must also end early.
func expectGraceAfterHostDeath(t *testing.T, s suite, linger time.Duration) {
	needs(t, s.declared.DiesWithHost, "DiesWithHost")
	needs(t, s.declared.Graceful, "Graceful")
	if onWindows {
		t.Skip("Windows itself ends the job of a dead host, with no grace")
	}
	members, _ := killed.stage(t, func(b fixture.Board) {
		s.openWith(t, driver.Config{Linger: linger, Grace: fixture.Lifetime}).start(slowCleaner(b))
		b.Await(t, "child")
	})
	expectEventuallyGone(t, members)
	expectCleaned(t, members)
}

func expectGoneWithin(t *testing.T, b fixture.Board, limit time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	_ = witness.Poll(ctx, func() bool { return len(witness.Living(b.Processes()...)) == 0 })
	if living := witness.Living(b.Processes()...); len(living) > 0 {
		t.Errorf("%v after the host's death, %v are still alive", limit, living)
	}
}

func expectEventuallyGone(t *testing.T, b fixture.Board) {
	t.Helper()
	eventually(func() bool {
		living, err := b.Living()
		return err != nil || len(living) == 0
	})
	b.Gone(t)
}
