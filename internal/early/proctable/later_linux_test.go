//go:build !imitatemacos

package proctable

import (
	"os"
	"slices"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

func startChild(t *testing.T) int {
	t.Helper()
	cmd := fixture.Command(fixture.Hang())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd.Process.Pid
}

func TestFromNowLooksAtAllOnceThePidsMayHaveComeRound(t *testing.T) {
	table, _, err := FromNow()
	l, ok := table.(later)
	if err != nil || !ok {
		t.Skip("the last pid is not known here")
	}
	child := startChild(t)
	lists := func(l later, pid int) bool {
		snapshot, err := l.Scan(Query{})
		return err == nil && slices.ContainsFunc(snapshot.Entries, func(e Entry) bool { return e.Pid == pid })
	}
	if !lists(l, child) {
		t.Error("a new process is missed")
	}
	l.next.Start, l.forks = 0, l.forks-fewForks
	if !lists(l, child) || !lists(l, os.Getpid()) {
		t.Error("after many forks, a process is missed")
	}
}

func TestAddStampLeavesAProgramItsOwn(t *testing.T) {
	tree, program := NewStamp(TreeNumber(1)), NewStamp(ProgramNumber(1))
	if tree == 0 {
		t.Skip("there are no stamps here")
	}
	child := startChild(t)
	if !AddStamp(child, tree) || StampOf(child) != tree {
		t.Errorf("a plain child has the stamp %#x", StampOf(child))
	}
	if err := PutStamp(child, program); err != nil || AddStamp(child, tree) || StampOf(child) != program {
		t.Errorf("a program has the stamp %#x, %v", StampOf(child), err)
	}
}
