package helperctl_test

import (
	"os"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/helperctl"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func openEntry(t *testing.T) *helperctl.Entry {
	t.Helper()
	entry := helperctl.OpenEntry(t.Context())
	if entry == nil || *entry.Birth != (helper.Birth{}) {
		t.Fatalf("got %+v, want a blank entry", entry)
	}
	return entry
}

func TestEntryHasALivingGuard(t *testing.T) {
	if !testenv.InOwnProcess(t) {
		return
	}
	goroutines := runtime.NumGoroutine()
	openEntry(t).Close()
	witness.Eventually(t, "an idle host to have no goroutine of ours", func() bool { return runtime.NumGoroutine() <= goroutines })
	old := guards(t)[0]
	if err := old.Kill(); err != nil {
		t.Fatal(err)
	}
	witness.Eventually(t, "the guard's last thread to exit", func() bool {
		return unix.Waitid(unix.P_PID, old.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) == nil
	})
	defer openEntry(t).Close()
	if got := guards(t); len(got) != 1 {
		t.Errorf("got guards %v, want one", got)
	}
}

// The host enters trees in the ledger as if it were their stub, and exits.
func TestGuardEndsOnlyTheOpenEntries(t *testing.T) {
	const variable = "LEDGER_TEST_BOARD"
	board := fixture.Board{Dir: os.Getenv(variable)}
	if board.Dir == "" {
		board = fixture.NewBoard(t)
		t.Setenv(variable, board.Dir)
	}
	if !testenv.InOwnProcess(t) {
		witness.AwaitGone(t, board.Await(t, "first"), board.Await(t, "last"))
		witness.Alive(t, board.Await(t, "withdrawn"), board.Await(t, "closed"), board.Await(t, "ended"))
		return
	}
	enter := func(name string) *helperctl.Entry {
		entry := openEntry(t)
		root := fixture.Command(board.Mark(name), fixture.Hang())
		root.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := root.Start(); err != nil {
			t.Fatal(err)
		}
		board.Await(t, name)
		*entry.Birth = helper.Birth{Stub: os.Getpid(), Root: root.Process.Pid, Time: syscall.NsecToTimespec(int64(proctable.Uptime()))}
		return entry
	}
	enter("first")
	closed := enter("closed")
	enter("withdrawn").Withdraw()
	enter("ended").Birth.Rest = -int(syscall.ECHILD)
	for range 1000 {
		openEntry(t)
	}
	enter("last")
	closed.Close()
}
