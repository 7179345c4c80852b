package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/internal/testcgroup"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// load runs trees on each backend in turn, and checks between batches that
// nothing accumulates in this process.
func load(ctx context.Context, o options, backends []backend) (err error) {
	var cgroup *testcgroup.Cgroup
	if i := slices.IndexFunc(backends, func(b backend) bool { return b.Name() == "cgroupv2" }); i >= 0 {
		if cgroup, err = testcgroup.Make(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, cgroup.Remove()) }()
		backends[i].Driver = cgroupv2.Driver{Parent: cgroup.Dir}
	}
	run := func(number int, b fixture.Board) error {
		p := newPlan(o.random(number), backends[number%len(backends)])
		if err := p.run(b); err != nil {
			return fmt.Errorf("%v: %w", p, err)
		}
		return nil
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
	piped   bool
}

func newPlan(r *rand.Rand, b backend) plan {
	p := plan{backend: b, shape: pick(r, b.shapes()), action: pick(r, actions), piped: r.IntN(2) == 0}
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
	return fmt.Sprintf("%s, shape %d, %s %s, grace %v", p.backend.Name(), p.shape.Number, p.action.name, when, p.grace)
}

func (p plan) run(b fixture.Board) error {
	patience, cancel := context.WithTimeout(context.Background(), witness.Patience)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- p.live(patience, b) }()
	select {
	case err := <-result:
		return err
	case <-patience.Done():
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
		return fmt.Errorf("hung for %v, with %v alive", witness.Patience, witness.Living(b.Processes()...))
	}
}

func (p plan) live(patience context.Context, b fixture.Board) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cmd := proctree.CommandContext(ctx, fixture.Path(), fixture.Args(p.shape.Steps(b)...)...)
	cmd.Drivers, cmd.Settle, cmd.Grace = []proctree.Driver{p.backend.Driver}, p.grace, p.grace
	if p.piped {
		cmd.Stdout = io.Discard
	}
	if err := cmd.Start(); err != nil {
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
