package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// load runs trees on each backend in turn, and checks between batches that
// nothing accumulates in this process.
func load(ctx context.Context, o options, backends []backend) (err error) {
	// The trees' cgroups are made in one of our own, where they can be counted.
	var cgroup *testenv.Cgroup
	if slices.ContainsFunc(backends, func(b backend) bool { return b.Name() == "cgroupv2" }) {
		if cgroup, err = testenv.MakeCgroup(); err != nil {
			return err
		}
		home := witness.Cgroup(os.Getpid())
		defer func() { err = errors.Join(err, enter(home), cgroup.Remove()) }()
		if err := enter(cgroup.Dir); err != nil {
			return err
		}
	}
	var sleep string
	if o.brief > 0 {
		dir, err := os.MkdirTemp("", "soak")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if sleep, err = hiddenSleep(dir); err != nil {
			return err
		}
	}
	run := func(number int, b fixture.Board) error {
		r, backend := o.random(number), backends[number%len(backends)]
		if r.Float64() < o.brief {
			return see(newBriefPlan(r, backend, sleep), b)
		}
		return see(newPlan(r, backend), b)
	}

	began := time.Now()
	var baseline *gauges
	// The first batch starts what lasts, such as helpers, and sets the baseline.
	for done, limit := 0, min(o.rounds, max(o.rounds/10, 2*len(backends))); done < o.rounds; limit = o.rounds {
		if done, err = runBatch(ctx, done, limit, o.parallel, run); err != nil {
			return err
		}
		now, err := settledGauges(cgroup, baseline, o.parallel)
		fmt.Printf("%7d trees in %6.1f s: %v\n", done, time.Since(began).Seconds(), now)
		if err != nil {
			return err
		}
		if baseline == nil {
			baseline = &now
		}
	}
	fmt.Println("ok: no survivor, hang, harmed bystander or leak")
	return nil
}

func enter(cgroup string) error {
	return os.WriteFile(filepath.Join(cgroup, "cgroup.procs"), []byte("0"), 0)
}

// An action ends a tree.
type action struct {
	name string
	do   func(cmd *proctree.Cmd, cancel context.CancelFunc) error
}

var actions = []action{
	{"Stop", func(cmd *proctree.Cmd, _ context.CancelFunc) error { return cmd.Stop(context.Background()) }},
	{"Kill", func(cmd *proctree.Cmd, _ context.CancelFunc) error { return cmd.Kill() }},
	{"cancel", func(cmd *proctree.Cmd, cancel context.CancelFunc) error {
		cancel()
		<-cmd.Done()
		return nil
	}},
	{"all three at once", func(cmd *proctree.Cmd, cancel context.CancelFunc) error {
		killed := make(chan error)
		go func() { killed <- cmd.Kill() }()
		go cancel()
		return errors.Join(cmd.Stop(context.Background()), <-killed)
	}},
}

// A plan is the life of one tree.
type plan struct {
	backend backend
	shape   fixture.Shape
	action  action
	grace   time.Duration
	early   time.Duration // if not 0, the action comes this long after Start, and not once the shape is complete
	feature feature
}

func newPlan(r *rand.Rand, b backend) plan {
	p := plan{backend: b, shape: pick(r, b.shapes()), action: pick(r, actions), feature: pick(r, features)}
	if runtime.GOOS == "windows" {
		p.feature = pick(r, features[:2])
	}
	p.grace = between(r, time.Millisecond, 100*time.Millisecond)
	if r.IntN(2) == 0 {
		p.early = between(r, 100*time.Microsecond, 300*time.Millisecond)
	}
	return p
}

func (p plan) String() string {
	when := "when complete"
	if p.early > 0 {
		when = "after " + p.early.String()
	}
	return fmt.Sprintf("%s, shape %d, %s, %s %s, grace %v", p.backend.Name(), p.shape.Number, p.feature.name, p.action.name, when, p.grace)
}

// A life is a plan of either kind.
type life interface {
	fmt.Stringer
	live(patience context.Context, b fixture.Board) error
}

// see runs p to its end, or until it is taken to hang.
func see(p life, b fixture.Board) error {
	patience, cancel := context.WithTimeout(context.Background(), witness.Patience)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- p.live(patience, b) }()
	select {
	case err := <-result:
		if err != nil {
			return fmt.Errorf("%v: %w", p, err)
		}
		return nil
	case <-patience.Done():
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
		return fmt.Errorf("%v: hung for %v, with %v alive", p, witness.Patience, witness.Living(b.Processes()...))
	}
}

func (p plan) live(patience context.Context, b fixture.Board) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cmd := proctree.CommandContext(ctx, fixture.Path(), fixture.Args(p.shape.Steps(b)...)...)
	cmd.Drivers, cmd.Settle, cmd.Grace = []proctree.Driver{p.backend.Driver}, p.grace, p.grace
	if err := p.feature.start(cmd); err != nil {
		return err
	}
	if p.early > 0 {
		time.Sleep(p.early)
	} else if _, err := b.Wait(patience, fixture.MarkRoot); err != nil {
		return err
	}

	if err := p.action.do(cmd, cancel); err != nil {
		return err
	}
	if err := survivors(b); err != nil {
		return err
	}
	return checkEnd(cmd)
}

// checkEnd waits for a tree that is ending, which may only have failed or been cancelled.
func checkEnd(cmd *proctree.Cmd) error {
	<-cmd.Done()
	err := cmd.Wait()
	if _, failed := errors.AsType[*proctree.ExitError](err); err != nil && !failed && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("from Wait: %w", err)
	}
	if result := cmd.Result(); result == nil || len(result.Survivors) > 0 || result.Exit.Unknown {
		return fmt.Errorf("the result is %+v", result)
	}
	return nil
}

// survivors looks only at members that left a mark. The batch finds the rest.
func survivors(b fixture.Board) error {
	if living := witness.Living(b.Processes()...); len(living) > 0 {
		return fmt.Errorf("survivors: %v", living)
	}
	return nil
}
