//go:build linux

package proctable

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func statLine(name, state string, threads int) []byte {
	return fmt.Appendf(nil, "42 (%s) %s 7 8 9 0 -1 4194304 1 0 0 0 1 2 3 4 20 0 %d 0 555 1000 2 18446744073709551615 16 32 0 0 0 0 0 0 0 0 0 0 17 1 0 0\n",
		name, state, threads)
}

func TestZombieWithThreadsIsAlive(t *testing.T) {
	for threads, dead := range map[int]bool{1: true, 2: false} {
		if s, ok := parseStat(statLine("x", "Z", threads)); !ok || s.Dead != dead {
			t.Errorf("with %d threads: parsed %v, dead %v", threads, ok, s.Dead)
		}
	}
}

func FuzzParseStat(f *testing.F) {
	for _, name := range []string{"", "a b", ") Z 1 1 1 (", "\n", "1 (x) R"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		parseStat([]byte(name)) // must not panic
		want := Entry{ID: ID{42, 555}, Parent: 7, Group: 8, Session: 9, Name: name, Asleep: true, Loaded: true, CPU: 10 * tick, Resident: 2 * int64(os.Getpagesize())}
		if s, ok := parseStat(statLine(name, "S", 1)); !ok || s.Entry != want {
			t.Errorf("got %+v, %v; want %+v", s.Entry, ok, want)
		}
	})
}

func TestScanAndSignal(t *testing.T) {
	board := fixture.NewBoard(t)
	cmd := fixture.Command(board.Mark("child"), fixture.Hang())
	cmd.Env = []string{marker.Variable + "=token"}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	process := board.Await(t, "child")
	child, err := System.Lookup(process.Pid)
	if err != nil {
		t.Fatal(err)
	}

	for _, since := range []ID{child.ID, {}} {
		snapshot, err := System.Scan(Query{Since: since, NeedMarker: func(e Entry) bool { return e.Pid == child.Pid }})
		if err != nil {
			t.Fatal(err)
		}
		children := slices.DeleteFunc(snapshot.Entries, func(e Entry) bool { return e.Parent != os.Getpid() })
		if len(children) != 1 || children[0].ID != child.ID || children[0].Marker != "token" {
			t.Errorf("since %v: found %+v, want the child with its marker and none of its threads", since, children)
		}
	}

	earlierOwner := ID{Pid: child.Pid, Start: child.Start - 1}
	if err := System.Signal(earlierOwner, syscall.SIGKILL); !Gone(err) {
		t.Errorf("signalling an earlier owner of the pid gave %v", err)
	}
	if err := System.Signal(child.ID, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
		t.Errorf("the child ended with %v, want SIGTERM", err)
	}
}

// An exec empties the environment for a moment, and cuts short a read that it
// overtakes. From another thread, it first ends the thread that /proc shows.
func TestScansSeeThroughExecs(t *testing.T) {
	const script = `[ "$1" = 0 ] || exec /bin/sh -c "$0" "$0" $(($1 - 1)); echo; exec cat`
	for name, cmd := range map[string]*exec.Cmd{
		"first thread": exec.Command("/bin/sh", "-c", script, script, "300"),
		"other thread": fixture.Command(fixture.Reexec(100, fixture.PrintPid(), fixture.Drain())),
	} {
		t.Run(name, func(t *testing.T) {
			cmd.Env = []string{marker.Variable + "=token"}
			for i := range 20 { // a shell reorders them
				cmd.Env = append(cmd.Env, fmt.Sprintf("%c%d=%s", 'A'+i, i, strings.Repeat("x", 1000)))
			}
			_, inErr := cmd.StdinPipe()
			stdout, outErr := cmd.StdoutPipe()
			if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
				t.Fatal(err)
			}
			defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
			for done := wait.Go(func() { _, _ = stdout.Read(make([]byte, 1)) }); !wait.Closed(done); {
				wantMarked(t, cmd.Process.Pid)
			}
		})
	}
}

func TestMarkerOutlivesTheFirstThread(t *testing.T) {
	board := fixture.NewBoard(t)
	cmd := fixture.Command(fixture.EndFirstThread(board.Mark("thread"), fixture.Hang()))
	cmd.Env = []string{marker.Variable + "=token"}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	board.Await(t, "thread")
	wantMarked(t, cmd.Process.Pid)
}

func wantMarked(t *testing.T, pid int) {
	t.Helper()
	s := newScanner(Query{NeedMarker: func(Entry) bool { return true }})
	if err := s.read(pid); err != nil || len(s.Entries) != 1 || s.Entries[0].Dead || s.Entries[0].Marker != "token" {
		t.Fatalf("found %+v, %v", s.Entries, err)
	}
}

func TestScanThatIsHeldUpMarksThoseBornInIt(t *testing.T) {
	self, err := System.Lookup(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	for name, table := range map[string]Table{"the system": System, "below a reaper": Below(self.ID)} {
		t.Run(name, func(t *testing.T) {
			start := func(steps ...fixture.Step) int {
				cmd := fixture.Command(steps...)
				if err := cmd.Start(); err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
				return cmd.Process.Pid
			}
			old, newborn := start(fixture.Hang()), 0
			exited := start(fixture.Exit(0)) // a scan that meets a zombie reads on
			witness.Eventually(t, "a zombie", func() bool { e, _ := System.Lookup(exited); return e.Dead })
			time.Sleep(2 * tick)
			snapshot, err := table.Scan(Query{NeedMarker: func(e Entry) bool {
				if e.Pid == old {
					newborn = start(fixture.Hang())
					time.Sleep(MaxAbsence + tick)
				}
				return false
			}})
			late := map[int]bool{}
			for _, e := range snapshot.Entries {
				if e.Pid == old || e.Pid == newborn {
					late[e.Pid] = e.Late
				}
			}
			if want := map[int]bool{old: false, newborn: true}; !maps.Equal(late, want) {
				t.Errorf("late: %v, %v; want %v", late, err, want)
			}
		})
	}
}
