package proctree

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/proctree/driver"
	"github.com/goproctree/go-proctree/proctree/internal/describe"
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
	LimitProcesses = driver.LimitProcesses // a member was refused a new process
)

// Result is the record of a tree that is over.
type Result struct {
	Backend    string       // the name of the driver that ran the tree
	Guarantees Guarantees   // what it guaranteed
	PassedOver []PassedOver // the drivers tried before it

	Exit     Exit  // how the root ended
	Stopped  bool  // Stop, Kill or the context's end came before the root's exit
	EndedBy  Step  // the step that ended the tree
	LimitHit Limit // the limit that the tree ran into, or ""

	Leftovers []Process // members still alive after the root's own exit and Settle
	Survivors []Process // members that the kill did not end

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
	StepRelease   Step = "release"   // leftovers were let go, under KeepLeftovers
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

// String returns the id and the name, with control characters escaped.
func (p Process) String() string {
	return fmt.Sprintf("%d (%s)", p.Pid, printable.Escape(p.Name))
}

// describeAll describes pids, oldest first. It leaves out those that have exited
// and the helpers of members that use this library themselves.
func describeAll(pids []int) []Process {
	var processes []Process
	for _, pid := range pids {
		info, alive := describe.Process(pid)
		if alive && !helper.IsName(info.Name) && (len(info.Args) != 1 || !helper.IsName(info.Args[0])) {
			processes = append(processes, Process(info))
		}
	}
	slices.SortFunc(processes, func(a, b Process) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Pid, b.Pid))
	})
	return processes
}

func joinProcesses(processes []Process) string {
	names := make([]string, len(processes))
	for i, p := range processes {
		names[i] = p.String()
	}
	return strings.Join(names, ", ")
}

// An ExitError reports a root that did not exit with code 0.
type ExitError struct {
	Exit

	// Stderr is set by [Cmd.Output] if the Cmd had no Stderr of its own. The
	// middle of a long text is left out.
	Stderr []byte
}

func (e *ExitError) Error() string { return e.String() }

// ExitCode returns the root's exit code, or -1 if a signal ended it or its
// status is unknown.
func (e *ExitError) ExitCode() int { return e.Code }
