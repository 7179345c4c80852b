// Testlog shortens a log that holds the events of "go test -json" among other
// lines. A package that passes gets one line. One that fails gets the output of
// all that did not pass, and then each test to blame, with its last words:
//
//	failed: PACKAGE TEST
//	failed:     x_test.go:1: why
//
// When a test binary panics, times out or vanishes, the blame goes to the tests
// that were running.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
)

func main() {
	if err := shorten(os.Stdout, os.Stdin); err != nil {
		log.Fatal(err)
	}
}

// An event is described by "go doc cmd/test2json".
type event struct {
	Action, Package, Test, Output, FailedBuild string
	Elapsed                                    float64
}

func shorten(w io.Writer, r io.Reader) error {
	runs := map[string]*run{}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 1<<30)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil || e.Action == "" {
			fmt.Fprintln(w, lines.Text())
			continue
		}
		if e.Package == "" { // the compiler's
			fmt.Fprint(w, e.Output)
			continue
		}
		if runs[e.Package] == nil {
			runs[e.Package] = &run{states: map[string]string{}}
		}
		if e.Test != "" || e.Action == "start" || e.Action == "output" {
			runs[e.Package].add(e)
		} else {
			runs[e.Package].report(w, e)
			delete(runs, e.Package)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(runs)) {
		runs[name].report(w, event{Action: "fail", Package: name})
	}
	return lines.Err()
}

// A run is one package's test binary.
type run struct {
	states map[string]string // each test's last action
	output []event           // but for what is known to have passed
}

func (r *run) add(e event) {
	switch {
	case e.Action != "output":
		r.states[e.Test] = e.Action
	case strings.HasPrefix(e.Output, "--- PASS: "), strings.HasPrefix(e.Output, "--- SKIP: "):
		// Not at the event that says so: another test's panic may be credited to this one first.
		r.output = slices.DeleteFunc(r.output, func(old event) bool { return old.Test == e.Test })
	case !strings.HasPrefix(e.Output, "=== "):
		r.output = append(r.output, e)
	}
}

func (r *run) report(w io.Writer, end event) {
	switch end.Action {
	case "pass":
		fmt.Fprintf(w, "ok  \t%s\t%.3fs\t%d passed, %d skipped\n", end.Package, end.Elapsed, len(r.tests("pass")), len(r.tests("skip")))
	case "fail":
		for _, e := range r.output {
			fmt.Fprint(w, e.Output)
		}
		for _, culprit := range r.culprits(end) {
			fmt.Fprintln(w, "failed:", end.Package, culprit)
			for _, line := range r.lastWords(culprit) {
				fmt.Fprintln(w, "failed:    ", line)
			}
		}
	}
}

// lastWords is for the summary, which may be all that a reader gets of a long log.
func (r *run) lastWords(test string) (lines []string) {
	const most = 6
	for _, e := range r.output {
		if line := strings.TrimSpace(e.Output); e.Test == test && line != "" && !strings.HasPrefix(line, "--- ") {
			lines = append(lines, line)
		}
	}
	return lines[max(len(lines)-most, 0):]
}

func (r *run) culprits(end event) []string {
	if end.FailedBuild != "" {
		return []string{"(does not build)"}
	}
	culprits := innermost(r.tests("fail"))
	for _, name := range innermost(r.tests("run", "cont")) {
		culprits = append(culprits, name+" (did not finish)")
	}
	if len(culprits) == 0 {
		return []string{"(outside any test)"}
	}
	return culprits
}

// tests returns the names of those in any of the states.
func (r *run) tests(states ...string) (names []string) {
	for name, state := range r.states {
		if slices.Contains(states, state) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// innermost leaves out each test that has a subtest among names.
func innermost(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(names, func(other string) bool { return strings.HasPrefix(other, name+"/") })
	})
}
