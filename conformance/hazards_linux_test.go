package conformance

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/proctree"
)

// These hazards need more of the machine than the suite asks of a third party.

func onOurBackends(t *testing.T, test func(*testing.T, suite)) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			testenv.NeedDriver(t, d)
			test(t, suite{driver: d})
		})
	}
}

func TestProcessSubstitutionFinishesItsOutput(t *testing.T) {
	onOurBackends(t, func(t *testing.T, s suite) {
		cmd := proctree.Command(testenv.NeedProgram(t, "bash"), "-c", "exec > >(sort -n); seq 20000")
		cmd.Drivers, cmd.Settle = []proctree.Driver{s.driver}, patience
		output, err := cmd.Output()
		must(t, err)
		if lines, left := strings.Count(string(output), "\n"), cmd.Result().Leftovers; lines != 20000 || len(left) > 0 {
			t.Errorf("%d lines, and the leftovers %v", lines, left)
		}
	})
}

func TestHostReapsEveryChild(t *testing.T) {
	onOurBackends(t, func(t *testing.T, s suite) {
		if !testenv.InOwnProcess(t) {
			return
		}
		go reapForever()
		b := fixture.NewBoard(t)
		cmd := s.command(t, fixture.Do(fixture.ShapeNumber(3).Steps(b)...), fixture.Exit(3))
		err := guarded(t, "Run", cmd.Run)
		b.Gone(t)
		// Either of the two may be first to the status.
		if result := cmd.Result(); err == nil || result == nil || !result.Exit.Unknown && result.Exit.Code != 3 {
			t.Errorf("Run() = %v, with the result %+v", err, result)
		}
	})
}

func TestAStrangerGetsAMembersID(t *testing.T) {
	onOurBackends(t, func(t *testing.T, s suite) {
		if !testenv.InOwnPids(t) {
			return
		}
		for range 20 { // a new thread may take the id first
			if reuseAMembersID(t, s) {
				return
			}
		}
		t.Fatal("no stranger got the id")
	})
}

// reuseAMembersID has a stranger take over the id, and so the group's id, of a
// member that the backend has seen. It reports whether that came about.
func reuseAMembersID(t *testing.T, s suite) bool {
	members, outside := fixture.NewBoard(t), fixture.NewBoard(t)
	cmd := s.command(t, fixture.Spawn(fixture.NewSession, members.Mark("child"), members.After("exit")),
		fixture.WaitChildren(), members.Mark("reaped"), fixture.Hang())
	must(t, cmd.Start())
	child := members.Await(t, "child")
	if seen, err := cmd.Members(); err != nil || len(seen) != 2 {
		t.Fatalf("Members() = %v, %v", seen, err)
	}
	time.Sleep(moment / 5) // start times are counted in hundredths of a second
	must(t, members.Post("exit"))
	members.Await(t, "reaped")

	stranger := fixture.Command(responder(outside, "stranger"))
	stranger.SysProcAttr = ownSession(false)
	must(t, os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(child.Pid-1)), 0))
	must(t, stranger.Start())
	outside.Await(t, "stranger")
	must(t, cmd.Stop(t.Context()))
	expectAnswer(t, outside, "stranger")
	return stranger.Process.Pid == child.Pid
}
