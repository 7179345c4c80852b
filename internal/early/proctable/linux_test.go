//go:build linux

package proctable

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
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
		want := Entry{ID: ID{42, 555}, Parent: 7, Group: 8, Session: 9, Name: name, CPU: 10 * tick, Resident: 2 * int64(os.Getpagesize())}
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
