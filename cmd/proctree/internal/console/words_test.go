package console

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/proctree"
)

func TestDrawTree(t *testing.T) {
	now := time.Now()
	got := Tree([]proctree.Process{
		{Pid: 30, Parent: 10, Args: []string{"second"}, Started: now.Add(-time.Second)},
		{Pid: 10, Parent: 5, Args: []string{"root"}, Started: now.Add(-90 * time.Second)},
		{Pid: 40, Parent: 20, Name: "nameless", Started: now},
		{Pid: 20, Parent: 10, Args: []string{"first"}, Started: now.Add(-2 * time.Second)},
		{Pid: 50, Parent: 51, Args: []string{"loop"}},
		{Pid: 51, Parent: 50, Args: []string{"loop"}},
	}, now)
	want := []string{"10  1m30s  root", "  20  2s  first", "    40  0s  [nameless]", "  30  1s  second", "50  ?  loop", "  51  ?  loop"}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestHostileNamesStayText(t *testing.T) {
	processes := []proctree.Process{
		{Pid: 7, Name: "a\x1b[2J\nb", Args: []string{"\x1b]0;title\a", strings.Repeat("é", 1e5)}},
		{Pid: 8, Name: "\r\x1b"},
	}
	for _, line := range slices.Concat(List(processes), Tree(processes, time.Now())) {
		if regexp.MustCompile(`[[:cntrl:]\x{FFFD}]`).MatchString(line) || len(line) > 600 {
			t.Errorf("unfit for a terminal: %q", line)
		}
	}
}
