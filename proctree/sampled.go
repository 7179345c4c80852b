package proctree

import (
	"context"
	"fmt"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine/footprint"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// The pause after a sample is sampleShare times what the sample took, within
// these bounds. So a larger tree is sampled less often, not at a higher price.
const (
	minSamplePause = 50 * time.Millisecond
	maxSamplePause = time.Second
	sampleShare    = 100
)

// maxFailedSamples in a row end the tree, rather than let it run unlimited.
const maxFailedSamples = 20

// sampled reports whether there are limits to sample.
func (o *Options) sampled() bool {
	return o.SampledLimits && (o.Limits.Memory != 0 || o.Limits.Processes != 0)
}

// backendLimits returns the limits that the backend has to enforce.
func (o *Options) backendLimits() Limits {
	if o.SampledLimits {
		return Limits{CPUs: o.Limits.CPUs}
	}
	return o.Limits
}

// watchLimits begins to sample the tree, if that was asked for. record stops
// that, and completes the result with what became of the limits.
func (t *tree) watchLimits() (record func()) {
	if !t.opts.sampled() {
		return t.recordEnforcedLimits
	}
	ctx, stop := context.WithCancel(context.Background())
	var hit Limit
	var err error
	done := wait.Go(func() {
		if hit, err = t.awaitLimit(ctx); hit != "" || err != nil {
			t.log.Info("killing the tree", "pid", t.pid, "limit", string(hit))
			killing, cancel := context.WithTimeout(ctx, killPatience)
			defer cancel()
			if t.backend.Kill(killing) != nil && ctx.Err() == nil {
				t.force()
				t.interrupt(errStop) // the ladder names the survivors
			}
		}
	})
	return func() {
		stop()
		<-done
		t.recordEnforcedLimits()
		t.result.LimitHit, t.result.SampledLimits = hit, true
		t.stopErr = join(t.stopErr, err)
	}
}

// recordEnforcedLimits asks the backend about the limits that it was given.
func (t *tree) recordEnforcedLimits() {
	if reporter, ok := t.backend.(driver.LimitReporter); ok {
		t.result.LimitHit = reporter.LimitHit()
	}
	if checker, ok := t.backend.(interface{ CheckLimits() error }); ok {
		if err := checker.CheckLimits(); err != nil {
			t.log.Error("a limit was lost", "pid", t.pid, "reason", err)
			t.stopErr = join(t.stopErr, fmt.Errorf("proctree: %w", err))
		}
	}
}

// awaitLimit samples the tree until it is over a limit, or ctx ends.
func (t *tree) awaitLimit(ctx context.Context) (Limit, error) {
	lister := t.backend.(driver.Lister)
	for pause, failures := minSamplePause/5, 0; wait.Sleep(ctx, pause) == nil; {
		began := time.Now()
		hit, err := sample(lister, t.opts.Limits)
		pause = min(max(sampleShare*time.Since(began), minSamplePause), maxSamplePause)
		switch {
		case hit != "":
			return hit, nil
		case err == nil:
			failures = 0
		case failures == maxFailedSamples:
			return "", fmt.Errorf("proctree: the tree was killed, because its limits could not be sampled: %w", err)
		default:
			failures++
		}
	}
	return "", nil
}

func sample(tree driver.Lister, limits Limits) (Limit, error) {
	pids, err := tree.Members()
	if err != nil {
		return "", err
	}
	if limits.Memory != 0 {
		over, err := footprint.Exceeds(pids, limits.Memory)
		if err != nil {
			return "", err
		}
		if over {
			return LimitMemory, nil
		}
	}
	if limits.Processes != 0 && len(pids) > limits.Processes {
		return LimitProcesses, nil
	}
	return "", nil
}
