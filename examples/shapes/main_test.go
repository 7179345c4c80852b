package main

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

func TestMain(m *testing.M) {
	hostIfAsked()
	m.Run()
}

// The best backend must clear what its system allows, and the judge must be able
// to fail a launcher.
func TestTable(t *testing.T) {
	const peers = 3
	all := usableLaunchers()[:peers+1]
	best := all[peers].name
	table, err := tryAll(all)
	if err != nil {
		t.Fatal(err)
	}
	for i, shape := range fixture.Shapes() {
		reachable := shape.Needs != fixture.Contained || runtime.GOOS == "linux" || runtime.GOOS == "windows"
		if reachable && table[best][i] != cleared {
			t.Errorf("%s, shape %d: %s", best, shape.Number, table[best][i])
		}
	}
	for _, l := range all[:peers] {
		if table[l.name][0] != leaked {
			t.Errorf("%s, which ends only the root, gets %q for a tree of wrappers", l.name, table[l.name][0])
		}
	}
	if !slices.Contains(table["os/exec"], hung) {
		t.Error("os/exec does not hang on a held pipe")
	}

	var out strings.Builder
	render(&out, all, table)
	t.Log("\n" + out.String())
	if rows := strings.Count(out.String(), "\n"); rows != len(fixture.Shapes())+3 {
		t.Errorf("the table has %d rows", rows)
	}
}
