package wintrack

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/winproc"
)

const (
	fakeHost  = 8
	fakeRoot  = 100
	fakeToken = "token"
	rootBirth = 50
)

// A fakeProcess is a row of a fakeTable, and the handle to it.
type fakeProcess struct {
	winproc.Entry
	markerValue        string
	dead, killed, held bool
	protected          bool
	unreadable         int // how many more reads of the marker fail
	onKill             func()
}

func (p *fakeProcess) Alive() bool         { return !p.dead }
func (p *fakeProcess) IsConsoleHost() bool { return false }
func (p *fakeProcess) Close()              { p.held = false }

func (p *fakeProcess) Kill() error {
	if p.onKill != nil {
		p.onKill()
	}
	p.killed, p.dead = p.killed || !p.dead, true
	return nil
}

// A fakeTable is used under its scanner's lock, as idle scans come at any time.
type fakeTable struct {
	processes     []*fakeProcess
	snapshots     int
	afterSnapshot func() // runs once
	err           error  // of every snapshot
}

func (f *fakeTable) add(pid, parent int, created int64) *fakeProcess {
	p := &fakeProcess{Entry: winproc.Entry{ID: winproc.ID{Pid: pid, Created: created}, Parent: parent}}
	f.processes = append(f.processes, p)
	return p
}

func (f *fakeTable) snapshot() (entries []winproc.Entry, _ error) {
	f.snapshots++
	for _, p := range f.processes {
		if !p.dead {
			entries = append(entries, p.Entry)
		}
	}
	if after := f.afterSnapshot; after != nil {
		f.afterSnapshot = nil
		after()
	}
	return entries, f.err
}

func (f *fakeTable) find(id winproc.ID) (*fakeProcess, error) {
	for _, p := range f.processes {
		if p.ID == id && p.protected {
			return nil, &fs.PathError{Op: "open", Path: "the protected process", Err: fs.ErrPermission}
		}
		if p.ID == id && !p.dead {
			return p, nil
		}
	}
	return nil, os.ErrProcessDone
}

func (f *fakeTable) open(id winproc.ID) (handle, error) {
	p, err := f.find(id)
	if err != nil {
		return nil, err
	}
	p.held = true
	return p, nil
}

func (f *fakeTable) marker(id winproc.ID) (string, error) {
	p, err := f.find(id)
	if err != nil {
		return "", err
	}
	if p.unreadable > 0 {
		p.unreadable--
		return "", errors.New("no environment yet")
	}
	return p.markerValue, nil
}

func track(t *testing.T, s *scanner, root *fakeProcess) *Tree {
	tree := s.add(newTracker(root.ID, root, fakeToken, new(winproc.Sieve)))
	t.Cleanup(tree.Forget)
	return tree
}

func pids(t *testing.T, tree *Tree) ([]int, error) {
	ids, err := tree.Members(t.Context())
	return Pids(ids), err
}

func TestKillOnAFakeTable(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(f *fakeTable, root *fakeProcess)
		killed  []int
	}{
		"descendants in any order": {func(f *fakeTable, _ *fakeProcess) {
			f.add(20, 200, 70)
			f.add(200, fakeRoot, rootBirth)
			f.add(300, fakeHost, 60)
		}, []int{fakeRoot, 20, 200}},
		"a stale parent id": {func(f *fakeTable, _ *fakeProcess) {
			f.add(200, fakeRoot, rootBirth-1)
			f.add(300, 200, 90)
		}, []int{fakeRoot}},
		"a loop of parents": {func(f *fakeTable, root *fakeProcess) {
			root.Parent = 200
			f.add(200, fakeRoot, rootBirth)
			f.add(300, 400, 60)
			f.add(400, 300, 60)
		}, []int{fakeRoot, 200}},
		"the child of a dead member": {func(f *fakeTable, root *fakeProcess) {
			root.dead = true
			f.add(200, fakeRoot, 60)
		}, []int{200}},
		"an unseen parent that dies with the root": {func(f *fakeTable, root *fakeProcess) {
			child := f.add(200, fakeRoot, 60)
			f.add(300, 200, 70)
			root.onKill = func() { child.dead = true }
		}, []int{fakeRoot, 300}},
		"a table that cannot be read": {func(f *fakeTable, _ *fakeProcess) {
			f.err = errors.New("no table")
		}, []int{fakeRoot}},
		"a pid reused between snapshot and open": {func(f *fakeTable, _ *fakeProcess) {
			child := f.add(200, fakeRoot, 60)
			f.afterSnapshot = func() {
				child.dead = true
				f.add(200, 12, 70)
				f.add(300, 200, 80)
			}
		}, []int{fakeRoot}},
		"markers": {func(f *fakeTable, _ *fakeProcess) {
			f.add(200, 12, 60).markerValue = "outer," + fakeToken
			f.add(204, 200, 61)
			f.add(300, 12, 60).markerValue = fakeToken + "x"
			f.add(400, 12, rootBirth-1).markerValue = fakeToken
		}, []int{fakeRoot, 200, 204}},
		"a marker that is late": {func(f *fakeTable, root *fakeProcess) {
			root.dead = true
			daemon := f.add(200, 12, 60)
			daemon.markerValue, daemon.unreadable = fakeToken, 2*mostMisses+2
		}, []int{200}},
		"a stranger that is never readable": {func(f *fakeTable, _ *fakeProcess) {
			f.add(200, 12, 60).unreadable = math.MaxInt
		}, []int{fakeRoot}},
		"the host and the system": {func(f *fakeTable, _ *fakeProcess) {
			for _, pid := range []int{-1, 0, 1, 4, fakeHost} {
				f.add(pid, fakeRoot, 60).markerValue = fakeToken
			}
		}, []int{fakeRoot}},
	} {
		t.Run(name, func(t *testing.T) {
			f := new(fakeTable)
			root := f.add(fakeRoot, fakeHost, rootBirth)
			c.arrange(f, root)
			b := track(t, &scanner{table: f, host: fakeHost}, root)
			if err := b.Kill(t.Context()); !errors.Is(err, f.err) {
				t.Fatalf("Kill() = %v, want %v", err, f.err)
			}
			b.Forget()
			var killed []int
			for _, p := range f.processes {
				if p.killed {
					killed = append(killed, p.Pid)
				}
				if p.held {
					t.Errorf("the handle to %d is still open", p.Pid)
				}
			}
			if !slices.Equal(killed, c.killed) {
				t.Errorf("killed %v, want %v", killed, c.killed)
			}
		})
	}
}

func TestChildBornAfterASnapshotOutlivesItsParent(t *testing.T) {
	t.Parallel()
	f := new(fakeTable)
	root := f.add(fakeRoot, fakeHost, rootBirth)
	f.afterSnapshot = func() {
		f.add(200, fakeRoot, 60)
		root.dead = true
	}
	members, err := pids(t, track(t, &scanner{table: f, host: fakeHost}, root))
	if err != nil || !slices.Equal(members, []int{200}) {
		t.Errorf("Members() = %v, %v; want the orphan", members, err)
	}
}

func TestMemberSeenBeforeItHasABirthTime(t *testing.T) {
	t.Parallel()
	f := new(fakeTable)
	root := f.add(fakeRoot, fakeHost, rootBirth)
	child := f.add(200, fakeRoot, math.MaxInt64)
	s := &scanner{table: f, host: fakeHost}
	tree := track(t, s, root)
	tree.Survey()
	want := []winproc.ID{root.ID, {Pid: 200, Created: 60}, {Pid: 300, Created: 70}}
	s.locked(func() {
		child.Created = 60
		f.add(300, 200, 70)
		f.add(400, 200, 55) // of an earlier owner of the pid
	})
	members, err := tree.Members(t.Context())
	slices.SortFunc(members, func(a, b winproc.ID) int { return a.Pid - b.Pid })
	if err != nil || !slices.Equal(members, want) {
		t.Errorf("Members() = %v, %v; want %v", members, err, want)
	}
}

func TestParentsAreKilledBeforeTheirChildren(t *testing.T) {
	t.Parallel()
	f := new(fakeTable)
	root := f.add(fakeRoot, fakeHost, rootBirth)
	for parent := root; len(f.processes) < 20; {
		child, mine := f.add(parent.Pid-4, parent.Pid, rootBirth), parent
		child.onKill = func() {
			if !mine.dead {
				t.Errorf("%d was killed before its parent", child.Pid)
			}
		}
		parent = child
	}
	b := track(t, &scanner{table: f, host: fakeHost}, root)
	_, err := pids(t, b)
	if err := errors.Join(err, b.Kill(t.Context())); err != nil {
		t.Fatal(err)
	}
}

func TestKillWithAnEndedContextReachesAChildBornDuringItsScan(t *testing.T) {
	t.Parallel()
	f := new(fakeTable)
	root := f.add(fakeRoot, fakeHost, rootBirth)
	var child *fakeProcess
	f.afterSnapshot = func() { child = f.add(200, fakeRoot, 60) }
	tree := track(t, &scanner{table: f, host: fakeHost, onDemand: true}, root)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := tree.Kill(ctx); !root.killed || !child.killed {
		t.Errorf("Kill() = %v; killed the root: %v, the child: %v", err, root.killed, child.killed)
	}
}

func TestProtectedMemberGivesABoundedError(t *testing.T) {
	t.Parallel()
	f := new(fakeTable)
	root := f.add(fakeRoot, fakeHost, rootBirth)
	f.add(200, fakeRoot, 60).protected = true
	b := track(t, &scanner{table: f, host: fakeHost}, root)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	if err := b.Kill(ctx); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "the protected process") {
		t.Errorf("Kill() = %v; want the context's error and the refusal", err)
	}
	if members, err := pids(t, b); err != nil || !slices.Equal(members, []int{200}) {
		t.Errorf("Members() = %v, %v; want the survivor", members, err)
	}
}

func TestAStartingStrangerDoesNotOutlastTheContext(t *testing.T) {
	t.Parallel()
	f := new(fakeTable)
	root := f.add(fakeRoot, fakeHost, rootBirth)
	root.dead = true
	f.add(200, 12, 60).unreadable = math.MaxInt
	tree := track(t, &scanner{table: f, host: fakeHost, onDemand: true}, root)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := errors.Join(tree.WaitEmpty(ctx), tree.Kill(ctx)); err != nil || f.snapshots > 2*settleScans {
		t.Errorf("%v after %d snapshots; want an empty tree at once", err, f.snapshots)
	}
}

func TestMembersThatOutrunTheScansDoNotOutlastTheContext(t *testing.T) {
	t.Parallel()
	f := new(fakeTable)
	root := f.add(fakeRoot, fakeHost, rootBirth)
	tree := track(t, &scanner{table: f, host: fakeHost, onDemand: true}, root)
	latest := f.add(200, fakeRoot, 60)
	tree.tracker.members[latest.Pid] = &member{ID: latest.ID, handle: latest}
	var replace func()
	replace = func() { // every scan meets a fresh death
		latest.dead = true
		if f.snapshots < 1000 {
			latest, f.afterSnapshot = f.add(latest.Pid+4, latest.Pid, 60), replace
			latest.dead = true
			tree.tracker.members[latest.Pid] = &member{ID: latest.ID, handle: latest}
		}
	}
	f.afterSnapshot = replace
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := tree.Kill(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("Kill() = %v after %d snapshots; want the context's error", err, f.snapshots)
	}
}

func TestOnDemandReadsOnlyOrphansMarkers(t *testing.T) {
	t.Parallel()
	f := new(fakeTable)
	root := f.add(fakeRoot, fakeHost, rootBirth)
	root.dead = true
	f.add(12, 0, 1)
	strangers := []*fakeProcess{f.add(300, 12, 60), f.add(304, fakeHost, 60)}
	for _, p := range strangers {
		p.unreadable = 1
	}
	f.add(200, 16, 60).markerValue = fakeToken
	s := &scanner{table: f, host: fakeHost, onDemand: true}
	if members, err := pids(t, track(t, s, root)); err != nil || !slices.Equal(members, []int{200}) {
		t.Errorf("Members() = %v, %v; want the orphan", members, err)
	}
	if s.idle != nil || strangers[0].unreadable+strangers[1].unreadable != 2 {
		t.Error("it scans unasked, or has read a stranger's environment")
	}
}

func TestOneSnapshotServesEveryTree(t *testing.T) {
	t.Parallel()
	const trees = 30
	f := new(fakeTable)
	s := &scanner{table: f, host: fakeHost}
	for i := range trees {
		root := f.add(1000+i, fakeHost, rootBirth)
		f.add(2000+i, root.Pid, 60)
		s.trees = append(s.trees, newTracker(root.ID, root, "", new(winproc.Sieve)))
	}
	if err := s.update(); err != nil || f.snapshots != 1 {
		t.Fatalf("%d snapshots, %v", f.snapshots, err)
	}
	for i, tree := range s.trees {
		if len(tree.members) != 2 || tree.members[2000+i] == nil {
			t.Errorf("tree %d has %v", i, tree.members)
		}
	}
}

func TestIdleDelayFollowsTheScansCost(t *testing.T) {
	t.Parallel()
	for cost, want := range map[time.Duration]time.Duration{0: idleInterval, 20 * time.Millisecond: 2 * time.Second, time.Hour: 10 * time.Second} {
		if got := idleDelay(cost); got != want {
			t.Errorf("idleDelay(%v) = %v, want %v", cost, got, want)
		}
	}
}
