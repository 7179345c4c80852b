package proctree

import (
	"os"
	"time"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// The types in which a backend reports.
type (
	// Exit is how a root ended: its code, a signal, or unknown.
	Exit = driver.Exit
	// Usage is a tree's CPU time and peak memory, each with its [Coverage].
	Usage = driver.Usage
	// Coverage says how much of a tree a figure accounts for.
	Coverage = driver.Coverage
	// A Limit names one of the [Limits] that a tree ran into.
	Limit = driver.Limit
)

// The values of [Coverage].
const (
	CoverageUnknown  = driver.CoverageUnknown  // there is no figure
	CoveragePartial  = driver.CoveragePartial  // a lower bound
	CoverageComplete = driver.CoverageComplete // every member counts, living or not
)

// The values of [Limit].
const (
	LimitMemory    = driver.LimitMemory    // the tree was ended for using too much
	LimitProcesses = driver.LimitProcesses // a member was refused a new process; under SampledLimits, the tree was ended
)

// Result is the record of a tree that is over.
type Result struct {
	Backend    string       // the name of the driver that ran the tree
	Guarantees Guarantees   // what it guaranteed
	PassedOver []PassedOver // the drivers tried before it

	Exit     Exit  // how the root ended
	Stopped  bool  // Stop, Kill, the context's end or IdleTimeout came before the root's exit
	EndedBy  Step  // the step that ended the tree
	LimitHit Limit // the limit that the tree ran into, or ""

	SampledLimits bool // the limits on memory and processes were sampled, not enforced by the system

	// ProcessState is the root's, as os/exec gives it, or nil if Exit is unknown.
	ProcessState *os.ProcessState

	Leftovers []Process // members still alive after the root's own exit and Settle
	CutShort  []Process // the leftovers that were stopped while still doing the root's work
	Killed    []Process // members that outlasted the grace; a call of Kill before any request lists none
	Survivors []Process // members that the kill did not end
	Spared    []Process // programs that were left running for the user, without what they started

	// Containers are the ids of those that were still running when no member was
	// left, and had to be stopped. See package container.
	Containers []string

	Duration time.Duration // from Start until the tree was empty or released
	Usage    Usage
}

// PassedOver is a driver that could not serve a tree.
type PassedOver struct {
	Backend string
	Reason  error
}

// A Step is a way in which a tree ends.
type Step string

// The steps.
const (
	StepExit      Step = "exit"      // every member exited unprompted
	StepTerminate Step = "terminate" // the request to exit was enough
	StepKill      Step = "kill"      // members had to be killed
	StepRelease   Step = "release"   // leftovers were let go, by KeepLeftovers or Release
)

// Process describes a member. A field that could not be read is zero. Name and
// Args are the process's own words: escape them before you display them.
type Process struct {
	Pid     int
	Parent  int
	Name    string
	Args    []string // the command line, beginning with argv[0]
	Started time.Time
}

// String returns the id and the name, with secrets hidden and control characters escaped.
func (p Process) String() string { return engine.Process(p).String() }

func newResult(r *engine.Result) *Result {
	result := &Result{
		Backend: r.Backend, Guarantees: r.Guarantees,
		Exit: r.Exit, ProcessState: r.ProcessState, Stopped: r.Stopped, EndedBy: Step(r.EndedBy),
		LimitHit: r.LimitHit, SampledLimits: r.SampledLimits,
		Leftovers: processes(r.Leftovers), CutShort: processes(r.CutShort), Killed: processes(r.Killed),
		Survivors: processes(r.Survivors), Spared: processes(r.Spared), Containers: r.Containers,
		Duration: r.Duration, Usage: r.Usage,
	}
	for _, p := range r.PassedOver {
		result.PassedOver = append(result.PassedOver, PassedOver(p))
	}
	return result
}

func processes(members []engine.Process) (all []Process) {
	for _, m := range members {
		all = append(all, Process(m))
	}
	return all
}
