package pressure

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// The root is reaped during a long Settle, and a daemon outside the tree gets its
// number as a session. The host may or may not have had time to notice.
func TestStrangerGetsTheRootsNumber(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		if !testenv.InOwnPids(t) {
			return
		}
		for _, hostStopped := range []bool{false, true} {
			b, outside := fixture.NewBoard(t), fixture.NewBoard(t)
			h := host{Backend: d.Name(), Settle: long, IgnoreChildren: true, Board: b,
				Argv: fixture.Argv(fixture.Daemon(fixture.Plain, b.Mark("daemon"), fixture.Hang()), b.Mark("root"), b.After("go"))}.start(t)
			daemon, root, helper := b.Await(t, "daemon"), b.Await(t, "root"), helperOf(t, h)
			if hostStopped {
				halt(t, h)
			}
			time.Sleep(300 * time.Millisecond) // a scan counts on pids not coming round sooner
			must(t, b.Post("go"))
			stranger := strangerInSession(t, outside, root.Pid)
			must(t, h.Kill())
			witness.AwaitGone(t, daemon, helper)
			witness.Alive(t, stranger)
			wantRequests(t, outside, 0, "stranger")
		}
	})
}

// The same befalls a helper that is stopped during the grace, with the root alive.
func TestStrangerComesWhileTheHelperIsStopped(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		// A stopped reaper leaves the root a zombie, which keeps its number.
		if d.Name() == "reaper" || !testenv.InOwnPids(t) {
			return
		}
		b, outside := fixture.NewBoard(t), fixture.NewBoard(t)
		h := host{Backend: d.Name(), Grace: long, Board: b, Argv: fixture.Argv(counting(b, "root"))}.start(t)
		root, helper := b.Await(t, "root"), helperOf(t, h)
		must(t, exec.Command("true").Start()) // a scan that meets a zombie reads on, and can straddle the stop
		must(t, h.Kill())
		_, _ = syscall.Wait4(h.Pid, nil, 0, nil) // the exit of each of its threads continues the helper
		b.Await(t, "root-asked")
		halt(t, helper)
		must(t, root.Kill())
		_, _ = syscall.Wait4(root.Pid, nil, 0, nil) // orphans come to the namespace's first process
		stranger := strangerInSession(t, outside, root.Pid)
		time.Sleep(time.Second)
		must(t, syscall.Kill(helper.Pid, syscall.SIGCONT))
		witness.AwaitGone(t, helper)
		witness.Alive(t, stranger)
	})
}

// The same befalls the host, which wakes to a request to stop and to the root's exit.
func TestStrangerComesWhileTheHostIsStopped(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		if !testenv.InOwnPids(t) {
			return
		}
		for _, noPidfds := range pidfdChoices(d) {
			b, outside := fixture.NewBoard(t), fixture.NewBoard(t)
			h := host{Backend: d.Name(), Grace: time.Second, OnTerm: "stop", IgnoreChildren: true, NoPidfds: noPidfds, Board: b,
				Argv: fixture.Argv(b.Mark("root"), fixture.Hang())}.start(t)
			root := b.Await(t, "root")
			halt(t, h)
			must(t, root.Kill())
			stranger := strangerInSession(t, outside, root.Pid)
			time.Sleep(time.Second)
			must(t, errors.Join(syscall.Kill(h.Pid, syscall.SIGTERM), syscall.Kill(h.Pid, syscall.SIGCONT)))
			witness.AwaitGone(t, h)
			witness.Alive(t, stranger)
			wantRequests(t, outside, 0, "stranger")
			must(t, stranger.Kill())
		}
	})
}

// A host that was not held up still takes the group of a long-lived root for the tree's.
func TestUnmarkedOrphanOfARootThatTheKernelReaps(t *testing.T) {
	eachDriver(t, func(t *testing.T, d proctree.Driver) {
		if !testenv.InOwnPids(t) {
			return
		}
		for _, noPidfds := range pidfdChoices(d) {
			b := fixture.NewBoard(t)
			const script = `sleep 1.5; env -i "$@" & until [ -e "$0" ]; do sleep 0.01; done`
			host{Backend: d.Name(), OnTerm: "stop", IgnoreChildren: true, NoPidfds: noPidfds, Board: b,
				Argv: append([]string{"sh", "-c", script, b.Dir + "/exit"}, fixture.Argv(b.Mark("orphan"), fixture.Hang())...)}.start(t)
			orphan := b.Await(t, "orphan")
			must(t, os.WriteFile(b.Dir+"/exit", nil, 0o600))
			witness.AwaitGone(t, orphan)
		}
	})
}

// pidfdChoices gives the values of NoPidfds with which d runs.
func pidfdChoices(d proctree.Driver) []bool {
	if d.Name() == "pgroup" || d.Name() == "polling" {
		return []bool{false, true}
	}
	return []bool{false}
}

// strangerInSession starts a daemon whose session has the number of a dead root.
func strangerInSession(t *testing.T, outside fixture.Board, session int) witness.Process {
	t.Helper()
	witness.Eventually(t, "the root's number", func() bool {
		must(t, os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(session-1)), 0))
		script := fmt.Sprintf(`if [ $$ = %d ]; then "$@" & fi`, session)
		leader := exec.Command("sh", append([]string{"-c", script, "sh"}, fixture.Argv(counting(outside, "stranger"))...)...)
		leader.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		must(t, leader.Run())
		return leader.Process.Pid == session
	})
	return outside.Await(t, "stranger")
}
