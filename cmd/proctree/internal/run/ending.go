package run

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/hashicorp/go-hclog"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/supervise"
	"github.com/goproctree/go-proctree/proctree"
)

// An outcome is how a run turned out. Its Result is nil if the command was not started.
type outcome struct {
	supervise.Outcome
	Command   []string
	Directory string // empty if it is unknown
	Services  []endedService
	Signal    syscall.Signal // the interrupt, if it came before the command had started

	// MemoryCeiling bounds the peak of the root and of each process that it waited
	// for, where Result has no figure. Zero is unknown.
	MemoryCeiling int64
}

// failedStart is the outcome of a run whose command could not be started.
func failedStart(err error, o *proctree.Options) outcome {
	return outcome{Outcome: supervise.Outcome{Err: adviseSampling(err, o)}}
}

// An ending is how a run turned out, seen in the light of its flags.
type ending struct {
	*request
	outcome
}

func (e ending) status() cmdline.Status {
	switch {
	case e.Result == nil && e.Signal != 0 && e.Err == nil:
		return cmdline.StatusOfSignal(e.Signal)
	case e.Result == nil:
		return cmdline.Status(cmdline.StatusOfError(e.Err))
	case e.Err != nil:
		return cmdline.ExitFailure
	case e.TimedOut && !e.preserveStatus:
		return cmdline.ExitTimeout
	case e.failOnLeak && e.leaked() && !e.cutShort():
		return cmdline.ExitLeak
	}
	return cmdline.StatusOfRoot(e.Result.Exit)
}

func (e ending) leaked() bool {
	return len(e.leaks()) > 0 || len(e.Result.Containers) > 0 && !e.Result.Stopped
}

// leaks returns the leftovers that --allow-leak does not name.
func (e ending) leaks() []proctree.Process {
	return slices.DeleteFunc(slices.Clone(e.Result.Leftovers), func(p proctree.Process) bool {
		return slices.ContainsFunc(e.allowedLeaks, func(name string) bool { return isCalled(p, name) })
	})
}

// cutShort reports whether an interrupt ended the root, which then had no chance
// to clean up.
func (e ending) cutShort() bool { return e.Interrupted && !e.Result.Exit.Success() }

// tell says what the user could not know from the tree's own output.
func (e ending) tell(out console.Console) {
	if r := e.Result; r != nil {
		leak := out.Noting(console.Warning)
		if e.status() == cmdline.ExitLeak {
			leak = out.Noting(console.Failure)
		} else if r.EndedBy == proctree.StepRelease {
			leak = out
		}
		if r.LimitHit != "" {
			out.Noting(console.Failure).Say(hclog.Error, describeLimitHit(r, e.options.Limits), nil, "limit", r.LimitHit)
		}
		for _, id := range r.Containers {
			leak.Say(hclog.Warn, console.StoppedContainer(id), nil, "container", id)
		}
		if leaks := e.leaks(); len(leaks) > 0 {
			told := *r
			told.Leftovers = leaks
			leak.Say(hclog.Warn, console.Leftovers(&told), console.List(leaks), "leftovers", console.Processes(leaks))
		}
		if r.Guarantees.Graceful || !e.TimedOut && len(r.Leftovers) == 0 { // or else the list would only be repeated
			tellKilled(out, "", r.Killed)
		}
		tellSpared(out, "", r.Spared)
		if e.stats {
			e.tellStats(out)
		}
		if r.Exit.Unknown && e.Err == nil {
			out.Say(hclog.Error, "the command's exit status was lost", nil)
		}
	}
	for _, s := range e.Services {
		tellKilled(out, s.whose(), s.Killed)
		tellSpared(out, s.whose(), s.Spared)
	}
	if e.Err != nil {
		out.Noting(console.Failure).Fail(e.Err)
	}
}

func tellKilled(out console.Console, whose string, killed []proctree.Process) {
	if len(killed) > 0 {
		out.Say(hclog.Error, whose+console.Killed(killed), console.List(killed), "killed", console.Processes(killed))
	}
}

func tellSpared(out console.Console, whose string, spared []proctree.Process) {
	if len(spared) > 0 {
		out.Say(hclog.Warn, whose+console.Spared(spared), console.List(spared), "spared", console.Processes(spared))
	}
}

func describeLimitHit(r *proctree.Result, limits proctree.Limits) string {
	memory := r.LimitHit == proctree.LimitMemory
	switch {
	case memory && r.SampledLimits:
		return "the tree was killed at its sampled memory limit of " + console.Size(limits.Memory)
	case memory:
		return "the tree was killed at its memory limit of " + console.Size(limits.Memory)
	case r.SampledLimits:
		return fmt.Sprintf("the tree was killed at its sampled process limit of %d", limits.Processes)
	}
	return fmt.Sprintf("the tree was refused a new process at its limit of %d", limits.Processes)
}

// tellStats speaks at any level but off, since it was asked to.
func (e ending) tellStats(out console.Console) {
	r := e.Result
	cpu, memory := "unknown", "unknown"
	if r.Usage.CPUCoverage != proctree.CoverageUnknown {
		cpu = fmt.Sprintf("%.3fs", r.Usage.CPUTime.Seconds())
	}
	if r.Usage.MemoryCoverage != proctree.CoverageUnknown {
		memory = console.Size(r.Usage.PeakMemory)
	} else if e.MemoryCeiling > 0 {
		memory = "at most " + console.Size(e.MemoryCeiling)
	}
	level := min(max(hclog.Info, out.Log.GetLevel()), hclog.Error)
	out.Say(level, fmt.Sprintf("time %.3fs, CPU %s, peak memory %s", r.Duration.Seconds(), cpu, memory), nil,
		"duration_seconds", r.Duration.Seconds(), "usage", e.usage())
}
