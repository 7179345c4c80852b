//go:build unix

package conformance

import (
	"errors"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree/driver"
)

var systemCases = []testCase{
	{"ExitBySignal", testExitBySignal},
	{"ExtraFiles", testExtraFiles},
	{"SysProcAttr", testSysProcAttr},
	{"StopSignal", testStopSignal},
	{"Foreground", testForeground},
	{"RootFirst/Order", testRootFirst},
	{"RootFirst/HalfOfGrace", testRootFirstAsksTheRest},
	{"Linger/Waits", testLingerWaits},
	{"Linger/Ends", testLingerEnds},
}

var signalCases = []testCase{
	{"SignalOnce", testSignalOnce},
	{"ZombieMember", testZombieMember},
	{"HostIgnoresSIGCHLD", lostStatus(func() { signal.Ignore(syscall.SIGCHLD) })},
	{"HostReapsEveryChild", lostStatus(func() { go reapForever() })},
}

var systemDeaths = []death{{name: "GroupKilled", die: func() {
	if pid := os.Getpid(); pid > 1 && syscall.Getpgrp() == pid {
		_ = syscall.Kill(-pid, syscall.SIGKILL)
	}
}}}

// ownSession makes stdin the session's terminal, if asked.
func ownSession(terminal bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Setctty: terminal}
}

func underWine() bool { return false }

func isConsoleHost(int) bool { return false }

func testExitBySignal(t *testing.T, s suite) {
	tr := s.open(t)
	tr.start(fixture.Raise(syscall.SIGTERM), fixture.Hang())
	tr.expectExit(driver.Exit{Code: -1, Signal: syscall.SIGTERM})
}

func testExtraFiles(t *testing.T, s suite) {
	tr := s.open(t)
	spec := tr.spec(fixture.PrintTo(3, "three"), fixture.PrintTo(5, "five"))
	three, w3 := pipe(t)
	five, w5 := pipe(t)
	spec.Files = append(spec.Files, w3, nil, w5)
	tr.startSpec(spec)
	must(t, errors.Join(w3.Close(), w5.Close()))
	if got3, got5 := readAll(t, three), readAll(t, five); got3 != "three" || got5 != "five" {
		t.Errorf("descriptors 3 and 5 carried %q and %q", got3, got5)
	}
}

// Whether the backend honours or refuses this attribute, nothing can start.
func testSysProcAttr(t *testing.T, s suite) {
	tr := s.open(t)
	spec := tr.spec()
	spec.SysProcAttr = &syscall.SysProcAttr{Chroot: tr.path("missing")}
	if _, err := tr.tryStart(t.Context(), spec); err == nil {
		t.Error("Start dropped SysProcAttr.Chroot")
	}
	if !reflect.DeepEqual(spec.SysProcAttr, &syscall.SysProcAttr{Chroot: tr.path("missing")}) {
		t.Error("Start changed the caller's SysProcAttr")
	}
}

func testStopSignal(t *testing.T, s suite) {
	needs(t, s.declared.Graceful, "Graceful")
	tr := s.openWith(t, driver.Config{StopSignal: syscall.SIGUSR1})
	tr.start(fixture.On(syscall.SIGUSR1, fixture.Exit(7)), responder(tr.Board, "root"))
	tr.await("root")
	tr.terminate()
	tr.expectExit(driver.Exit{Code: 7})
}

// Here the tree shares its group with the host and a bystander.
func testForeground(t *testing.T, s suite) {
	inOwnHost(t, nil, func() {
		fixture.Bystanders(t)
		for _, e := range endings {
			tr := s.openWith(t, driver.Config{Foreground: true})
			shape := widest(tr.declared)
			root := tr.grow(shape)
			if group, err := unix.Getpgid(root.Pid); group != syscall.Getpgrp() {
				t.Errorf("the root is in group %d (%v), want the host's", group, err)
			}
			e.end(tr, shape)
		}
	})
}

func testSignalOnce(t *testing.T, s suite) {
	tr := s.open(t)
	signaler := optional[driver.Signaler](tr)
	member := func(name string) fixture.Step {
		return fixture.Do(fixture.On(syscall.SIGUSR1, tr.Mark("all")), fixture.On(syscall.SIGUSR2, tr.Mark("one")), responder(tr.Board, name))
	}
	tr.start(fixture.Spawn(fixture.Plain, member("near")), fixture.Spawn(farthest(tr.declared), member("far")), member("root"))
	members := []witness.Process{tr.await("root"), tr.await("near"), tr.await("far")}

	must(t, signaler.Signal(syscall.SIGUSR1))
	must(t, signaler.SignalRoot(syscall.SIGUSR2))
	eventually(func() bool { return len(tr.Marks("all")) >= len(members) && len(tr.Marks("one")) > 0 })
	time.Sleep(moment)
	if got := pids(tr.Marks("all")); !slices.Equal(got, pids(members)) {
		t.Errorf("Signal reached %v, want each of %v once", got, members)
	}
	if got := pids(tr.Marks("one")); !slices.Equal(got, []int{tr.pid}) {
		t.Errorf("SignalRoot reached %v, want %d once", got, tr.pid)
	}
	tr.kill() // any helper must have survived the signals
}

func testZombieMember(t *testing.T, s suite) {
	tr := s.open(t)
	tr.start(fixture.Spawn(fixture.Plain, tr.Mark("zombie")), responder(tr.Board, "root"))
	witness.AwaitGone(t, tr.await("zombie"))
	root := tr.await("root")
	if lister, ok := tr.backend.(driver.Lister); ok {
		// The witness sees a death a little before the process is a zombie.
		eventually(func() bool { members, _ := lister.Members(); return len(members) == 1 })
	}
	tr.expectMembers(root)
	tr.kill()
}

func reapForever() {
	for {
		if _, err := syscall.Wait4(-1, nil, 0, nil); err != nil {
			time.Sleep(time.Millisecond)
		}
	}
}

// lostStatus makes a case of a host that takes its children's statuses away. A
// backend that gets the true one all the same passes too.
func lostStatus(alterHost func()) func(*testing.T, suite) {
	return func(t *testing.T, s suite) {
		inOwnHost(t, nil, func() {
			alterHost()
			tr := s.open(t)
			tr.start(fixture.Spawn(fixture.Plain, responder(tr.Board, "child")), tr.After("child"), fixture.Exit(3))
			exit, err := tr.tryWait(patience)
			if err != nil || (exit != driver.Exit{Code: 3} && exit != driver.Exit{Code: -1, Unknown: true}) {
				t.Errorf("Wait = %#v, %v; want code 3 or an unknown status", exit, err)
			}
			tr.kill()
		})
	}
}
