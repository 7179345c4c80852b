package helperctl_test

import (
	"errors"
	"os"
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

// killGuard returns once the one guard's last thread has exited.
func killGuard(t *testing.T) {
	t.Helper()
	living := guards(t)
	if len(living) != 1 {
		t.Fatalf("got guards %v, want one", living)
	}
	if err := living[0].Kill(); err != nil {
		t.Fatal(err)
	}
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); { // the library may reap it first
		err = unix.Waitid(unix.P_PID, living[0].Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
	}
}

// After several deaths in a row, the host is slow to notice the next.
func TestEntryHasALivingGuard(t *testing.T) {
	if !testenv.InOwnProcess(t) {
		return
	}
	for range 30 {
		defer openEntry(t).Close()
		killGuard(t)
	}
}

// The host enters trees in the ledger as if it were their stub, and exits.
func TestGuardEndsOnlyTheOpenEntries(t *testing.T) {
	board := fixture.SharedBoard(t)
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
	killGuard(t) // its replacement must know that tree too
	closed := enter("closed")
	enter("withdrawn").Withdraw()
	enter("ended").Birth.Rest = -int(syscall.ECHILD)
	for range 1000 {
		openEntry(t)
	}
	enter("last")
	closed.Close()
}
