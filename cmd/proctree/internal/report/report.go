// Package report writes the file of --report.
package report

import (
	"cmp"
	"strconv"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/exit"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/service"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/printable/redact"
	"github.com/goproctree/go-proctree/proctree"
)

// reportVersion changes only if a field is removed or changes its meaning.
const reportVersion = 1

// A Report is what --report writes. Every field is always present; one that is
// unknown or does not apply is null.
type Report struct {
	Version         int             `json:"version"`
	Backend         *string         `json:"backend"`
	ExitCode        int             `json:"exit_code"` // ours
	Error           *string         `json:"error"`
	Root            *Root           `json:"root"`
	TimedOut        bool            `json:"timed_out"`
	EndedBy         *proctree.Step  `json:"ended_by"`
	LimitHit        *proctree.Limit `json:"limit_hit"`
	DurationSeconds float64         `json:"duration_seconds"`
	AtTimeout       []Process       `json:"at_timeout"`
	Leftovers       []Process       `json:"leftovers"`
	Survivors       []Process       `json:"survivors"`
	Usage           Usage           `json:"usage"`
	Command         []string        `json:"command"`
	Directory       *string         `json:"directory"`
	SampledLimits   bool            `json:"sampled_limits"`
	Containers      []string        `json:"containers"`
	CutShort        []Process       `json:"cut_short"`
	Killed          []Process       `json:"killed"` // the services' too
	Spared          []Process       `json:"spared"` // likewise
}

// A Root is how the root ended. One of its fields is null.
type Root struct {
	ExitCode *int    `json:"exit_code"`
	Signal   *string `json:"signal"`
}

// A Process is one member.
type Process struct {
	Pid     int    `json:"pid"`
	Parent  int    `json:"parent"`
	Name    string `json:"name"`
	Cmdline string `json:"cmdline"`
}

// Usage is what the tree consumed.
type Usage struct {
	CPUSeconds      *float64 `json:"cpu_seconds"`
	CPUCoverage     string   `json:"cpu_coverage"`
	PeakMemoryBytes *int64   `json:"peak_memory_bytes"`
	MemoryCoverage  string   `json:"memory_coverage"`

	PeakMemoryAtMostBytes *int64 `json:"peak_memory_at_most_bytes"`
}

// An Outcome is how a run turned out.
type Outcome struct {
	Command   []string
	Directory string // empty if it is unknown

	Result    *proctree.Result // nil if the command was not started
	Err       error            // our own failure, never the root's
	TimedOut  bool
	AtTimeout []proctree.Process
	Services  []service.Ended

	// MemoryCeiling bounds the peak of the root and of each process that it waited
	// for, where Result has no figure. Zero is unknown.
	MemoryCeiling int64

	Interrupted       bool
	Signal            syscall.Signal // the interrupt, if it came before the command had started
	TreeTookInterrupt bool           // the tree held the terminal, so its Ctrl-C missed our job
}

// New returns the report of a run that exits with status.
func New(e Outcome, status exit.Status) Report {
	result := cmp.Or(e.Result, &proctree.Result{})
	r := Report{
		Command:         redact.New().Args(e.Command),
		Directory:       nullIfZero(e.Directory),
		Version:         reportVersion,
		Backend:         nullIfZero(result.Backend),
		ExitCode:        int(status),
		TimedOut:        e.TimedOut,
		EndedBy:         nullIfZero(result.EndedBy),
		LimitHit:        nullIfZero(result.LimitHit),
		DurationSeconds: result.Duration.Round(time.Microsecond).Seconds(),
		AtTimeout:       Processes(e.AtTimeout),
		Leftovers:       Processes(result.Leftovers),
		Survivors:       Processes(result.Survivors),
		Usage:           e.Usage(),
		SampledLimits:   result.SampledLimits,
		Containers:      append([]string{}, result.Containers...),
		CutShort:        Processes(result.CutShort),
		Killed:          Processes(result.Killed),
		Spared:          Processes(result.Spared),
	}
	for _, s := range e.Services {
		r.Killed, r.Spared = append(r.Killed, Processes(s.Result.Killed)...), append(r.Spared, Processes(s.Result.Spared)...)
	}
	if e.Err != nil {
		r.Error = new(console.ErrorText(e.Err))
	}
	switch exit := result.Exit; {
	case e.Result == nil || exit.Unknown:
	case exit.Signal != 0:
		r.Root = &Root{Signal: new(cmp.Or(signals.Name(exit.Signal), strconv.Itoa(int(exit.Signal))))}
	default:
		r.Root = &Root{ExitCode: &exit.Code}
	}
	return r
}

// Usage returns what the tree consumed.
func (e Outcome) Usage() Usage {
	u := cmp.Or(e.Result, &proctree.Result{}).Usage
	r := Usage{CPUCoverage: u.CPUCoverage.String(), MemoryCoverage: u.MemoryCoverage.String()}
	r.PeakMemoryAtMostBytes = nullIfZero(e.MemoryCeiling)
	if u.CPUCoverage != proctree.CoverageUnknown {
		r.CPUSeconds = new(u.CPUTime.Seconds())
	}
	if u.MemoryCoverage != proctree.CoverageUnknown {
		r.PeakMemoryBytes = &u.PeakMemory
	}
	return r
}

// Processes converts a list, and never returns nil.
func Processes(processes []proctree.Process) []Process {
	list := make([]Process, len(processes))
	for i, p := range processes {
		list[i] = Process{Pid: p.Pid, Parent: p.Parent, Name: redact.New().ProcessName(p.Name, p.Args), Cmdline: printable.Command(p.Args)}
	}
	return list
}

func nullIfZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
