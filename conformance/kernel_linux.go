package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree/driver"
)

var linuxCases = []testCase{
	{"ZombiesThatNobodyReaps", testZombiesThatNobodyReaps},
	{"LiveThread", testLiveThread},
	{"ReleaseLiveThread", testReleaseLiveThread},
	{"MemberWeMayNotSignal", testMemberWeMayNotSignal},
	{"MemberMakesCgroups", testMemberMakesCgroups},
	{"Terminal", testTerminal},
}

// The host adopts every orphan and never waits for it.
func testZombiesThatNobodyReaps(t *testing.T, s suite) {
	inOwnHost(t, nil, func() {
		must(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
		for _, e := range endings {
			tr, shape := s.open(t), fixture.ShapeNumber(8)
			tr.grow(shape)
			tr.expectExit(driver.Exit{})
			e.end(tr, shape)
		}
	})
}

// A process whose first thread has ended shows as a zombie, and runs on.
func testLiveThread(t *testing.T, s suite) {
	tr := s.open(t)
	tr.start(fixture.Spawn(fixture.Plain, fixture.EndFirstThread(responder(tr.Board, "thread"))), tr.After("thread"))
	tr.expectExit(driver.Exit{})
	tr.expectMembers(tr.await("thread"))
	if waiter, ok := tr.backend.(driver.EmptyWaiter); ok {
		tr.expectExpiry("WaitEmpty", moment, waiter.WaitEmpty)
	}
	tr.kill()
}

// Linux lists a first thread that has exited in its cgroup, but will not move it.
func testReleaseLiveThread(t *testing.T, s suite) {
	tr := s.open(t)
	releaser := optional[driver.Releaser](tr)
	tr.start(fixture.Spawn(fixture.Plain, fixture.EndFirstThread(responder(tr.Board, "thread"))), tr.After("thread"))
	tr.expectExit(driver.Exit{})
	must(t, guarded(t, "Release", releaser.Release))
	tr.close()
	expectAnswer(t, tr.Board, "thread")
}

// The host starts its tree as root and then becomes another user. Kill may have
// a way that needs no permission; otherwise it must not claim success.
func testMemberWeMayNotSignal(t *testing.T, s suite) {
	const nobody = 65534
	testenv.NeedRoot(t)
	inOwnHost(t, nil, func() {
		tr := s.open(t)
		tr.grow(fixture.ShapeNumber(1))
		members := tr.Processes()
		testenv.Need(t, testenv.Root, syscall.Setresuid(nobody, nobody, 0))
		defer func() { must(t, syscall.Setresuid(0, 0, 0)) }()

		if err := tr.call("Kill", 3*moment, tr.backend.Kill); err == nil {
			witness.Gone(t, members...)
		} else if lister, ok := tr.backend.(driver.Lister); ok {
			listed, _ := lister.Members()
			for _, p := range witness.Living(members...) {
				if !slices.Contains(listed, p.Pid) {
					t.Errorf("Members omits the survivor %v, so no error can name it", p)
				}
			}
		}
	})
}

func testMemberMakesCgroups(t *testing.T, s suite) {
	tr := s.open(t)
	cgroup := cgroupOfTree(tr.grow(fixture.ShapeNumber(1)))
	if cgroup == "" {
		testenv.Lacks(t, "a cgroup", "the tree has no cgroup")
	}
	inner := filepath.Join(cgroup, "inner", "deeper")
	must(t, os.MkdirAll(inner, 0o755))
	must(t, os.WriteFile(filepath.Join(inner, "cgroup.procs"), []byte(strconv.Itoa(tr.await("grandchild").Pid)), 0))
	tr.expectMembers(tr.Processes()...)
	climbLadder(tr, fixture.ShapeNumber(1))
	tr.close()
	expectRemoved(t, cgroup)
}

// The host has a terminal, which only a Foreground tree can open.
func testTerminal(t *testing.T, s suite) {
	inOwnHost(t, openTerminal(t), func() {
		for _, foreground := range []bool{false, true} {
			tr := s.openWith(t, driver.Config{Foreground: foreground})
			tr.start(fixture.Spawn(fixture.Plain, fixture.IfTerminal(tr.Mark("opened"))), fixture.WaitChildren())
			tr.expectExit(driver.Exit{})
			if opened := len(tr.Marks("opened")) > 0; opened != foreground {
				t.Errorf("with Foreground %v, a member could open the terminal: %v", foreground, opened)
			}
			tr.close()
			if owner, err := unix.IoctlGetUint32(0, unix.TIOCGPGRP); int(owner) != syscall.Getpgrp() {
				t.Errorf("the terminal belongs to group %d (%v), want the host's", owner, err)
			}
		}
	})
}

// openTerminal returns the program's side of a new pseudo-terminal.
func openTerminal(t *testing.T) *os.File {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	testenv.Need(t, testenv.Pty, err)
	t.Cleanup(func() { _ = master.Close() })
	must(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _ = terminal.Close() })
	return terminal
}
