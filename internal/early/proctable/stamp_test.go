//go:build amd64 || arm64

package proctable

import "testing"

func TestWhatAStampKeeps(t *testing.T) {
	outer, program := TreeNumber(5), ProgramNumber(9).inside(TreeNumber(5))
	tree := TreeNumber(6).inside(program)
	inner := ProgramNumber(10).inside(tree)
	for _, c := range []struct {
		name         string
		stamp, other Stamp
		covers       bool
	}{
		{"a program in a tree", outer, program, true},
		{"a tree in a program", program, tree, true},
		{"a program in that", program, inner, true},
		{"a tree's tree's tree", outer, TreeNumber(7).inside(TreeNumber(6).inside(outer)), true},
		{"the other way", tree, program, false},
		{"no stamp", 0, 0, false},
		{"a person's limit", TreeNumber(6).inside(1024), 1024, false},
		{"disowned", program, tree.Without(program), false},
		{"disowned, in its own tree", tree, tree.Without(program), true},
		{"disowned, in its own program", inner, inner.Without(program), true},
		{"disowned, in the outer tree", outer, program.Without(program), true},
	} {
		if got := c.stamp.Covers(c.other); got != c.covers {
			t.Errorf("%s: %#x covers %#x: %v", c.name, c.stamp, c.other, got)
		}
	}
}

func TestBetweenAllowsForTheNumbersComingRound(t *testing.T) {
	around := ProgramNumber(1)
	first, last := TreeNumber(treeNumbers-2).inside(around), TreeNumber(treeNumbers+1)
	for serial := uint64(treeNumbers - 4); serial < treeNumbers+4; serial++ {
		want := treeNumbers-2 <= serial && serial <= treeNumbers+1
		if TreeNumber(serial).inside(around).Between(first, last) != want || TreeNumber(serial).inside(ProgramNumber(2)).Between(first, last) {
			t.Errorf("serial %d is misjudged", serial)
		}
	}
}
