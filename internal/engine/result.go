package engine

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/procinfo"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A Result is what a proctree.Result is made from. That says what each field means.
type Result struct {
	Backend    string
	Guarantees driver.Guarantees
	PassedOver []PassedOver

	Exit          driver.Exit
	ProcessState  *os.ProcessState
	Stopped       bool
	EndedBy       Step
	LimitHit      driver.Limit
	SampledLimits bool

	Leftovers, CutShort, Killed, Survivors, Spared []Process
	Containers                                     []string

	Duration time.Duration
	Usage    driver.Usage
}

// PassedOver is a driver that could not serve a tree.
type PassedOver struct {
	Backend string
	Reason  error
}

// A Step is a way in which a tree ends.
type Step string

// The steps, as package proctree shows them.
const (
	StepExit      Step = "exit"
	StepTerminate Step = "terminate"
	StepKill      Step = "kill"
	StepRelease   Step = "release"
)

// A Process describes a member.
type Process procinfo.Info

// String returns the id and the name, with secrets hidden and control characters escaped.
func (p Process) String() string {
	return fmt.Sprintf("%d (%s)", p.Pid, printable.Name(p.Name, p.Args))
}

// Describe describes pids, oldest first. It leaves out those that have exited
// and the helpers of members that use this library themselves.
func Describe(pids []int) []Process {
	var processes []Process
	for _, pid := range pids {
		if isHelper(pid) {
			continue
		}
		if info, alive := procinfo.Describe(pid); alive {
			processes = append(processes, Process(info))
		}
	}
	return oldestFirst(processes)
}

func oldestFirst(processes []Process) []Process {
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
