// Package doctor is "proctree doctor".
package doctor

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/run"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A diagnosis is what "proctree doctor" found.
type diagnosis struct {
	Version  int            `json:"version"`
	Proctree string         `json:"proctree"`
	System   string         `json:"system"`
	Default  *string        `json:"default"`
	Backends []backendTrial `json:"backends"`
	Limits   []trial        `json:"limits"`
	SelfTest trial          `json:"self_test"`
	Shapes   []shapeTrial   `json:"shapes"`
	Advice   []string       `json:"advice"`
}

// A trial is something that was really tried.
type trial struct {
	Name  string  `json:"name"`
	OK    bool    `json:"ok"`
	Error *string `json:"error"`
}

type backendTrial struct {
	trial
	Guarantees []string `json:"guarantees"`
}

// Command returns the command, for main to register.
func Command() *cli.Command {
	var asJSON bool
	return &cli.Command{
		Name:      "doctor",
		Usage:     "show which backends and limits work here",
		UsageText: "proctree doctor [--json]",
		Description: `Starts a tree on each backend and under each limit. Then has the default backend
end a daemon, and trees of the system's own programs with and without a terminal.
Exits with 1 if anything survives that the backend promises to end.`,
		HideHelpCommand: true,
		Flags:           []cli.Flag{cmdline.SwitchFlag("json", "print one JSON object", &asJSON)},
		Action: func(ctx context.Context, c *cli.Command) error {
			if c.Args().Present() {
				return cmdline.UsageError(c, fmt.Errorf("unexpected argument %q", c.Args().First()))
			}
			d := diagnose(ctx, c.Root().Version)
			var err error
			if asJSON {
				err = console.PrintJSON(os.Stdout, d)
			} else {
				err = d.print(os.Stdout)
			}
			if err == nil && !d.healthy() {
				return cmdline.Status(1)
			}
			return err
		},
	}
}

func diagnose(ctx context.Context, version string) diagnosis {
	d := diagnosis{Version: 1, Proctree: version, System: runtime.GOOS + "/" + runtime.GOARCH, Advice: []string{}}

	// Limits come first: for them we may have to be alone in our cgroup, and a
	// helper, once started, stays.
	for _, limit := range []struct {
		name   string
		limits proctree.Limits
	}{
		{"memory", proctree.Limits{Memory: 1 << 30}},
		{"processes", proctree.Limits{Processes: 1000}},
		{"cpus", proctree.Limits{CPUs: 1}},
	} {
		d.Limits = append(d.Limits, newTrial(limit.name, tryLimits(ctx, limit.limits)))
	}

	var best proctree.Guarantees
	for _, candidate := range proctree.DefaultDrivers() {
		options := proctree.Options{Drivers: []proctree.Driver{candidate}}
		guarantees, err := tryTree(ctx, options)
		d.Backends = append(d.Backends, backendTrial{newTrial(candidate.Name(), err), cmdline.GuaranteeNames(guarantees)})
		if err == nil && d.Default == nil {
			d.Default, best = new(candidate.Name()), guarantees
			d.Advice = advise(ctx, options, guarantees)
		}
	}
	d.SelfTest = newTrial("daemon", endDaemon(ctx, proctree.Options{}, best.Contained))
	d.Shapes = tryShapes(ctx, best)
	return d
}

func (d diagnosis) healthy() bool {
	return d.SelfTest.OK && !slices.ContainsFunc(d.Shapes, func(s shapeTrial) bool { return s.Promised && !s.OK })
}

func newTrial(name string, err error) trial {
	if err != nil {
		return trial{Name: name, Error: new(reason(err))}
	}
	return trial{Name: name, OK: true}
}

// reason is a lone driver's refusal in its own words, or any other error whole.
func reason(err error) string {
	if _, own, found := strings.Cut(err.Error(), driver.ErrUnavailable.Error()+": "); found {
		return own
	}
	return console.ErrorText(err)
}

// tryTree runs a tree whose root exits at once.
func tryTree(ctx context.Context, options proctree.Options) (proctree.Guarantees, error) {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	argv, err := specimen(stageExit)
	if err != nil {
		return proctree.Guarantees{}, err
	}
	cmd := proctree.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Options = options
	if err := cmd.Run(); err != nil {
		return proctree.Guarantees{}, err
	}
	return cmd.Result().Guarantees, nil
}

func tryLimits(ctx context.Context, limits proctree.Limits) error {
	options := proctree.Options{Limits: limits, NoHelper: true}
	undo, err := run.ChooseCgroup(&options, "")
	if err != nil {
		return err
	}
	defer undo()
	_, err = tryTree(ctx, options)
	return err
}

// advise says what the default backend lacks, and what would give it.
func advise(ctx context.Context, options proctree.Options, has proctree.Guarantees) []string {
	advice := []string{}
	if !has.Contained {
		remedy := "this system has no backend that can hold it"
		switch proctable.OS {
		case "darwin":
			remedy = "so can a daemon of the system's own programs, if its parent exits within moments"
		case "linux":
			remedy = "cgroupv2 or reaper would hold it, so see why they do not work"
		case "windows":
			remedy = "jobobject would hold it, so see why that does not work"
		}
		advice = append(advice, "A daemon that erases its environment can escape; "+remedy+".")
	}
	if !has.DiesWithHost {
		options.Require.DiesWithHost = true
		if _, err := tryTree(ctx, options); err != nil { // the driver gives its reason
			advice = append(advice, "A tree will outlive a host that is killed: "+reason(err))
		}
	}
	if !has.Graceful {
		advice = append(advice, "A tree is killed without a request to exit. To let a program clean up, close its stdin and wait first.")
	}
	return advice
}

func (d diagnosis) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(t trial, verdict, detail string) {
		if !t.OK {
			verdict, detail = "no", *t.Error
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\n", t.Name, verdict, oneLine(detail))
	}
	fmt.Fprintf(w, "proctree %s on %s\n\nBackends\n", d.Proctree, d.System)
	for _, b := range d.Backends {
		verdict := "works"
		if d.Default != nil && b.Name == *d.Default {
			verdict = "default"
		}
		row(b.trial, verdict, strings.Join(b.Guarantees, ", "))
	}
	fmt.Fprint(w, "\nLimits\n")
	for i, limit := range d.Limits {
		if i > 0 && !limit.OK && !d.Limits[i-1].OK && *limit.Error == *d.Limits[i-1].Error {
			limit.Error = new("for the same reason")
		}
		row(limit, "works", "--"+limit.Name)
	}
	fmt.Fprint(w, "\nSelf-test\n")
	row(d.SelfTest, "ended", "a double-forked daemon that ignores SIGTERM did not outlive its tree")
	fmt.Fprint(w, "\nTrees of the system's own programs\n")
	for _, s := range d.Shapes {
		fmt.Fprintf(w, "  %s\n", s.row())
	}
	if len(d.Advice) > 0 {
		fmt.Fprint(w, "\nAdvice\n")
	}
	for _, advice := range d.Advice {
		fmt.Fprintf(w, "  %s\n", oneLine(advice))
	}
	return w.Flush()
}

func oneLine(text string) string { return printable.Escape(strings.Join(strings.Fields(text), " ")) }
