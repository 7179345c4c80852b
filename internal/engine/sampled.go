package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/procinfo"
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
func (o *Options) backendLimits() driver.Limits {
	if o.SampledLimits {
		return driver.Limits{CPUs: o.Limits.CPUs}
	}
	return o.Limits
}

// A sampler kills a tree that it finds over a limit.
type sampler struct {
	stop context.CancelFunc
	done <-chan struct{}
	hit  driver.Limit // set before done is closed, as is err
	err  error
}

// sampleLimits returns nil if there are none to sample.
func (t *Tree) sampleLimits() *sampler {
	if !t.opts.sampled() {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &sampler{stop: cancel}
	s.done = wait.Go(func() {
		if s.hit, s.err = t.awaitLimit(ctx); s.hit != "" || s.err != nil {
			t.log.Info("killing the tree", "pid", t.pid, "limit", string(s.hit))
			killing, cancel := context.WithTimeout(ctx, stop.KillTime)
			defer cancel()
			if t.backend.Kill(killing) != nil && ctx.Err() == nil {
				t.killSoon() // the ladder names the survivors
			}
		}
	})
	return s
}

// recordLimits completes the result with what became of the limits.
func (t *Tree) recordLimits() {
	if reporter, ok := t.backend.(driver.LimitReporter); ok {
		t.result.LimitHit = reporter.LimitHit()
	}
	if t.own != nil {
		if err := t.own.CheckLimits(); err != nil {
			t.log.Error("a limit was lost", "pid", t.pid, "reason", err)
			t.stopErr = Join(t.stopErr, fmt.Errorf("proctree: %w", err))
		}
	}
	if s := t.limits; s != nil {
		s.stop()
		<-s.done
		t.result.LimitHit, t.result.SampledLimits, t.stopErr = s.hit, true, Join(t.stopErr, s.err)
	}
}

// awaitLimit samples the tree until it is over a limit, or ctx ends.
func (t *Tree) awaitLimit(ctx context.Context) (driver.Limit, error) {
	lister := t.backend.(driver.Lister)
	for pause, failures := minSamplePause/5, 0; wait.Sleep(ctx, pause) == nil; {
		began := time.Now()
		hit, err := t.sample(lister, t.opts.Limits)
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

func (t *Tree) sample(tree driver.Lister, limits driver.Limits) (driver.Limit, error) {
	pids, err := tree.Members()
	if err != nil {
		return "", err
	}
	pids = slices.DeleteFunc(pids, func(pid int) bool { return t.led != nil && pid == t.pid })
	if limits.Memory != 0 {
		over, err := procinfo.MemoryExceeds(pids, limits.Memory)
		if err != nil {
			return "", err
		}
		if over {
			return driver.LimitMemory, nil
		}
	}
	if limits.Processes != 0 && len(pids) > limits.Processes {
		return driver.LimitProcesses, nil
	}
	return "", nil
}
