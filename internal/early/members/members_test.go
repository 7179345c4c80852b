//go:build unix

package members

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// base keeps the fake pids clear of this process's own.
const base = 1 << 24

// proc is an entry with small numbers, which fakeTable offsets by base.
type proc struct {
	pid, parent, group int
	start              int64
	marker, name       string
	stamp              proctable.Stamp
	session            int
	dead, denied       bool
	lineage            proctable.Lineage
}

// fakeTable behaves like macOS where that differs: a group of zombies gives EPERM.
type fakeTable struct {
	procs    map[int]proc
	signals  map[int][]syscall.Signal
	onSignal func(p proc)
	scanErr  error
}

func newTree(procs ...proc) (*Tree, *fakeTable) {
	table := &fakeTable{procs: map[int]proc{}, signals: map[int][]syscall.Signal{}}
	table.add(procs...)
	return &Tree{Table: table, Root: proctable.ID{Pid: base + 10, Start: 100}, Token: "ours", Stamp: 7}, table
}

var root = proc{pid: 10, parent: 5, group: 10, start: 100}

func (f *fakeTable) add(procs ...proc) {
	for _, p := range procs {
		f.procs[p.pid] = p
	}
}

func (p proc) entry() proctable.Entry {
	return proctable.Entry{ID: proctable.ID{Pid: base + p.pid, Start: p.start}, Parent: base + p.parent, Group: base + p.group, Session: base + p.session, Name: p.name, Dead: p.dead, Lineage: p.lineage}
}

func (f *fakeTable) Scan(q proctable.Query) (s proctable.Snapshot, err error) {
	for _, pid := range slices.Sorted(maps.Keys(f.procs)) {
		e := f.procs[pid].entry()
		if q.NeedMarker(e) {
			e.Marker, e.Stamp = f.procs[pid].marker, f.procs[pid].stamp
		}
		s.Entries = append(s.Entries, e)
	}
	return s, f.scanErr
}

func (f *fakeTable) Lookup(pid int) (proctable.Entry, error) {
	if p, ok := f.procs[pid-base]; ok {
		return p.entry(), nil
	}
	return proctable.Entry{}, syscall.ESRCH
}

func (f *fakeTable) Signal(id proctable.ID, sig syscall.Signal) error {
	p, ok := f.procs[id.Pid-base]
	switch {
	case !ok || p.start != id.Start:
		return syscall.ESRCH
	case p.denied:
		return syscall.EPERM
	}
	f.signals[p.pid] = append(f.signals[p.pid], sig)
	if f.onSignal != nil {
		f.onSignal(p)
	}
	if sig == syscall.SIGKILL {
		p.dead = true
		f.add(p)
		for _, child := range f.procs {
			if child.parent == p.pid {
				child.parent = 1
				f.add(child)
			}
		}
	}
	return nil
}

func (f *fakeTable) SignalGroup(group int, sig syscall.Signal) error {
	err := error(syscall.EPERM)
	for _, p := range maps.Clone(f.procs) {
		if base+p.group == group && !p.dead && f.Signal(p.entry().ID, sig) == nil {
			err = nil
		}
	}
	return err
}

func (f *fakeTable) wantSignalled(t *testing.T, want ...int) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(f.signals)); !slices.Equal(got, want) {
		t.Errorf("signalled %v, want %v", got, want)
	}
}

// within returns a context that ends after d.
func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func mustKill(t *testing.T, tree *Tree) {
	t.Helper()
	if err := tree.Kill(within(t, time.Minute)); err != nil {
		t.Fatal(err)
	}
}

func mustScan(t *testing.T, tree *Tree) {
	t.Helper()
	if _, err := tree.Members(); err != nil {
		t.Fatal(err)
	}
}

func TestMembership(t *testing.T) {
	for name, c := range map[string]struct {
		procs []proc
		want  []int
	}{
		"by group":       {[]proc{{pid: 11, parent: 1, group: 10, start: 101}}, []int{10, 11}},
		"by parentage":   {[]proc{{pid: 12, parent: 10, group: 12, start: 100}, {pid: 11, parent: 12, group: 11, start: 101}}, []int{10, 11, 12}},
		"by marker":      {[]proc{{pid: 11, parent: 1, group: 11, start: 101, marker: "outer,ours,inner"}}, []int{10, 11}},
		"by stamp":       {[]proc{{pid: 11, parent: 1, group: 11, start: 101, stamp: 7}, {pid: 12, parent: 1, group: 12, start: 101, stamp: 9<<32 | 7}}, []int{10, 11, 12}},
		"clock set back": {[]proc{{pid: 11, parent: 10, group: 10, start: 3}}, []int{10, 11}},

		"other stamps":                       {[]proc{{pid: 11, parent: 1, group: 11, start: 101, stamp: 8}, {pid: 12, parent: 1, group: 12, start: 101, stamp: 9<<32 | 8}}, []int{10}},
		"stamped but older than the root":    {[]proc{{pid: 11, parent: 1, group: 11, start: 99, stamp: 7}}, []int{10}},
		"the host's child joins the group":   {[]proc{{pid: 11, parent: syscall.Getpid() - base, group: 10, start: 101}, {pid: 12, parent: 11, group: 10, start: 101}, {pid: 13, parent: 10, group: 10, start: 101}}, []int{10, 13}},
		"another tree's orphan in the group": {[]proc{{pid: 11, parent: 1, group: 10, start: 101, marker: "theirs"}, {pid: 12, parent: 1, group: 10, start: 101, marker: "ours"}}, []int{10, 12}},
		"the host adopts from the session":   {[]proc{{pid: 11, parent: syscall.Getpid() - base, group: 10, session: 10, start: 101}}, []int{10, 11}},
		"a longer token":                     {[]proc{{pid: 11, parent: 1, group: 11, start: 101, marker: "ours2"}}, []int{10}},
		"marked but older than the root":     {[]proc{{pid: 11, parent: 1, group: 11, start: 99, marker: "ours"}}, []int{10}},
		"a child older than its parent":      {[]proc{{pid: 11, parent: 10, group: 10, start: 200}, {pid: 12, parent: 11, group: 12, start: 150}}, []int{10, 11}},
		"a loop of strangers":                {[]proc{{pid: 11, parent: 12, group: 11, start: 101}, {pid: 12, parent: 11, group: 11, start: 101}}, []int{10}},
		"a loop through the root":            {[]proc{{pid: 10, parent: 11, group: 10, start: 100}, {pid: 11, parent: 10, group: 11, start: 100}}, []int{10, 11}},
		"init and the host":                  {[]proc{{pid: 1 - base, parent: 10, group: 3, start: 101}, {pid: syscall.Getpid() - base, group: 3, start: 101, marker: "ours"}}, []int{10}},
		"the root's id reused":               {[]proc{{pid: 10, parent: 1, group: 10, start: 500}, {pid: 11, parent: 10, group: 10, start: 501}}, nil},
		"only zombies":                       {[]proc{{pid: 10, group: 10, start: 100, dead: true}, {pid: 11, group: 10, start: 101, dead: true}}, nil},
		"a zombie root with no start":        {[]proc{{pid: 10, group: 10, dead: true}, {pid: 11, parent: 1, group: 10, start: 101}}, []int{11}},
	} {
		t.Run(name, func(t *testing.T) {
			tree, table := newTree(append([]proc{root}, c.procs...)...)
			mustKill(t, tree)
			table.wantSignalled(t, c.want...)
		})
	}
}

// forkingTable allocates a pid during its first scan, and shows the process only
// afterwards.
type forkingTable struct {
	*fakeTable
	child proc
}

func (f forkingTable) Scan(q proctable.Query) (proctable.Snapshot, error) {
	s, err := f.fakeTable.Scan(q)
	s.Entries = slices.DeleteFunc(s.Entries, func(e proctable.Entry) bool { return e.Pid < q.Since.Pid })
	s.Newest = f.child.entry().ID
	if _, born := f.procs[f.child.pid]; !born {
		f.add(f.child)
	}
	return s, err
}

func TestKillFindsAForkThatStraddlesItsScan(t *testing.T) {
	tree, table := newTree(root)
	tree.Table = forkingTable{table, proc{pid: 11, parent: 10, group: 11, start: 101, marker: "ours"}}
	mustKill(t, tree)
	table.wantSignalled(t, 10, 11)
}

func TestMembersAreRememberedButNotTheirIDs(t *testing.T) {
	tree, table := newTree(root, proc{pid: 11, parent: 10, group: 11, start: 101}, proc{pid: 12, parent: 10, group: 12, start: 101})
	mustScan(t, tree)
	table.add(proc{pid: 11, parent: 1, group: 11, start: 101}, proc{pid: 12, parent: 1, group: 12, start: 900}, proc{pid: 13, parent: 12, group: 12, start: 901})
	mustKill(t, tree)
	table.wantSignalled(t, 10, 11)
}

// The group empties, a stranger gets its number, founds a group, forks and exits.
func TestReusedGroupWithoutALeader(t *testing.T) {
	for _, scanWhileEmpty := range []bool{true, false} {
		tree, table := newTree(proc{pid: 11, parent: 1, group: 10, start: 101})
		mustScan(t, tree)
		if clear(table.procs); scanWhileEmpty {
			mustScan(t, tree)
		}
		table.add(proc{pid: 12, parent: 1, group: 10, start: 900})
		mustKill(t, tree)
		table.wantSignalled(t)
	}
}

func TestGroupOutlivesItsRoot(t *testing.T) {
	tree, table := newTree(proc{pid: 11, parent: 1, group: 10, start: 101})
	mustScan(t, tree)
	table.add(proc{pid: 12, parent: 1, group: 10, start: 900})
	mustKill(t, tree)
	table.wantSignalled(t, 11, 12)
}

func TestIDReusedBetweenScanAndSignal(t *testing.T) {
	tree, table := newTree(root)
	members, _ := tree.Members()
	table.add(proc{pid: 10, parent: 1, group: 10, start: 900})
	if err := tree.Send(members, syscall.SIGTERM); err != nil {
		t.Error(err)
	}
	table.wantSignalled(t)
}

func TestGroupOfZombiesIsNoError(t *testing.T) {
	tree, table := newTree(root)
	members, _ := tree.Members()
	table.add(proc{pid: 10, group: 10, start: 100, dead: true})
	if err := errors.Join(tree.Send(members, syscall.SIGTERM), tree.WaitEmpty(within(t, 0))); err != nil {
		t.Error(err)
	}
}

func TestEachMemberGetsOneSignal(t *testing.T) {
	tree, table := newTree(root, proc{pid: 11, parent: 10, group: 10, start: 101}, proc{pid: 12, parent: 10, group: 12, start: 101})
	if err := tree.Signal(syscall.SIGUSR1); err != nil {
		t.Fatal(err)
	}
	for pid := range table.procs {
		if got := table.signals[pid]; !slices.Equal(got, []syscall.Signal{syscall.SIGUSR1}) {
			t.Errorf("process %d got %v", pid, got)
		}
	}
}

func TestDeniedMemberIsNamed(t *testing.T) {
	tree, table := newTree(root, proc{pid: 11, parent: 10, group: 10, start: 101, name: "sudo", denied: true})
	err := tree.Kill(within(t, time.Minute))
	if !errors.Is(err, syscall.EPERM) || !strings.Contains(err.Error(), `16777227 "sudo"`) {
		t.Errorf("got %v, want EPERM naming the member", err)
	}
	table.wantSignalled(t, 10)
}

// A member outside the group forks an unmarked child just as it is signalled.
func TestLastMomentChildIsCaught(t *testing.T) {
	tree, table := newTree(root, proc{pid: 11, parent: 10, group: 11, start: 101})
	table.onSignal = func(p proc) {
		if _, born := table.procs[12]; p.pid == 11 && !born {
			table.add(proc{pid: 12, parent: 11, group: 11, start: 102})
		}
	}
	mustKill(t, tree)
	table.wantSignalled(t, 10, 11, 12)
}

func TestEndlessReplacementIsBounded(t *testing.T) {
	tree, table := newTree(root)
	table.onSignal = func(p proc) {
		if len(table.procs) < 1000 {
			table.add(proc{pid: p.pid + 1, parent: 1, group: 10, start: 101})
		}
	}
	if err := tree.Kill(within(t, 0)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestUnreadableTableIsNotAnEmptyTree(t *testing.T) {
	tree, table := newTree(root)
	table.scanErr = syscall.EMFILE
	for _, err := range []error{tree.Kill(within(t, 0)), tree.WaitEmpty(within(t, 0))} {
		if !errors.Is(err, syscall.EMFILE) {
			t.Errorf("got %v, want EMFILE", err)
		}
	}
}

func TestReaperAdoptsButIsSpared(t *testing.T) {
	tree, table := newTree(root, proc{pid: 5, parent: 4, group: 5, start: 100}, proc{pid: 11, parent: 5, group: 11, start: 101})
	tree.Reaper = table.procs[5].entry().ID
	mustKill(t, tree)
	table.wantSignalled(t, 10, 11)

	table.add(proc{pid: 5, parent: 1, group: 5, start: 900}, proc{pid: 12, parent: 5, group: 5, start: 901})
	mustKill(t, tree)
	table.wantSignalled(t, 10, 11)
}

func TestInnerHelperIsKilledLast(t *testing.T) {
	tree, table := newTree(root, proc{pid: 11, parent: 10, group: 11, start: 101, name: GuardName})
	if err := tree.Kill(within(t, 0)); err == nil {
		t.Error("Kill returned nil with the helper alive")
	}
	if got := table.signals[11]; !table.procs[10].dead || !slices.Equal(got, []syscall.Signal{syscall.SIGCONT}) {
		t.Errorf("at first the helper got %v, want just SIGCONT", got)
	}
	if mustKill(t, tree); !table.procs[11].dead {
		t.Error("the helper was spared for good")
	}
}

// The guard hears of a tree whose kill failed, and acts only when the host ends.
func TestGroupReusedLongAfterTheRootWasReaped(t *testing.T) {
	tree, table := newTree(proc{pid: 12, parent: 1, group: 10, start: 900})
	tree.RootReaped()
	mustKill(t, tree)
	table.wantSignalled(t)
}
