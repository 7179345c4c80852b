package run

import (
	"cmp"
	"strconv"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/internal/printable/redact"
	"github.com/goproctree/go-proctree/proctree"
)

// reportVersion changes only if a field is removed or changes its meaning.
const reportVersion = 1

// A report is what --report writes. Every field is always present; one that is
// unknown or does not apply is null.
type report struct {
	Version         int               `json:"version"`
	Backend         *string           `json:"backend"`
	ExitCode        int               `json:"exit_code"` // ours
	Error           *string           `json:"error"`
	Root            *rootExit         `json:"root"`
	TimedOut        bool              `json:"timed_out"`
	EndedBy         *proctree.Step    `json:"ended_by"`
	LimitHit        *proctree.Limit   `json:"limit_hit"`
	DurationSeconds float64           `json:"duration_seconds"`
	AtTimeout       []console.Process `json:"at_timeout"`
	Leftovers       []console.Process `json:"leftovers"`
	Survivors       []console.Process `json:"survivors"`
	Usage           usage             `json:"usage"`
	Command         []string          `json:"command"`
	Directory       *string           `json:"directory"`
	SampledLimits   bool              `json:"sampled_limits"`
	Containers      []string          `json:"containers"`
	CutShort        []console.Process `json:"cut_short"`
	Killed          []console.Process `json:"killed"` // the services' too
	Spared          []console.Process `json:"spared"` // likewise
	Services        []serviceReport   `json:"services"`
}

// A serviceReport is how a service or a step ended.
type serviceReport struct {
	Kind    serviceKind    `json:"kind"`
	Name    string         `json:"name"`
	Command string         `json:"command"`
	Root    *rootExit      `json:"root"`
	EndedBy *proctree.Step `json:"ended_by"`
	Error   *string        `json:"error"`
}

// A rootExit is how the root ended. One of its fields is null.
type rootExit struct {
	ExitCode *int    `json:"exit_code"`
	Signal   *string `json:"signal"`
}

// usage is what the tree consumed.
type usage struct {
	CPUSeconds      *float64 `json:"cpu_seconds"`
	CPUCoverage     string   `json:"cpu_coverage"`
	PeakMemoryBytes *int64   `json:"peak_memory_bytes"`
	MemoryCoverage  string   `json:"memory_coverage"`

	PeakMemoryAtMostBytes *int64 `json:"peak_memory_at_most_bytes"`
}

// newReport returns the report of a run that exits with status.
func newReport(e outcome, status cmdline.Status) report {
	result := cmp.Or(e.Result, &proctree.Result{})
	r := report{
		Command:         redact.New().Args(e.Command),
		Directory:       nullIfZero(e.Directory),
		Version:         reportVersion,
		Backend:         nullIfZero(result.Backend),
		ExitCode:        int(status),
		TimedOut:        e.TimedOut,
		EndedBy:         nullIfZero(result.EndedBy),
		LimitHit:        nullIfZero(result.LimitHit),
		DurationSeconds: result.Duration.Round(time.Microsecond).Seconds(),
		AtTimeout:       console.Processes(e.AtTimeout),
		Leftovers:       console.Processes(result.Leftovers),
		Survivors:       console.Processes(result.Survivors),
		Usage:           e.usage(),
		SampledLimits:   result.SampledLimits,
		Containers:      append([]string{}, result.Containers...),
		CutShort:        console.Processes(result.CutShort),
		Killed:          console.Processes(result.Killed),
		Spared:          console.Processes(result.Spared),
		Services:        []serviceReport{},
	}
	for _, s := range e.Services {
		r.Killed, r.Spared = append(r.Killed, console.Processes(s.Killed)...), append(r.Spared, console.Processes(s.Spared)...)
		r.Services = append(r.Services, serviceReport{s.Kind, s.Name, s.Line, newRootExit(s.Exit), nullIfZero(s.EndedBy), nullIfZero(s.Failure)})
	}
	if e.Err != nil {
		r.Error = new(console.ErrorText(e.Err))
	}
	if e.Result != nil {
		r.Root = newRootExit(&result.Exit)
	}
	return r
}

func newRootExit(exit *proctree.Exit) *rootExit {
	switch {
	case exit == nil || exit.Unknown:
		return nil
	case exit.Signal != 0:
		return &rootExit{Signal: new(cmp.Or(signals.Name(exit.Signal), strconv.Itoa(int(exit.Signal))))}
	}
	return &rootExit{ExitCode: &exit.Code}
}

// usage returns what the tree consumed.
func (e outcome) usage() usage {
	u := cmp.Or(e.Result, &proctree.Result{}).Usage
	r := usage{CPUCoverage: u.CPUCoverage.String(), MemoryCoverage: u.MemoryCoverage.String()}
	r.PeakMemoryAtMostBytes = nullIfZero(e.MemoryCeiling)
	if u.CPUCoverage != proctree.CoverageUnknown {
		r.CPUSeconds = new(u.CPUTime.Seconds())
	}
	if u.MemoryCoverage != proctree.CoverageUnknown {
		r.PeakMemoryBytes = &u.PeakMemory
	}
	return r
}

func nullIfZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
