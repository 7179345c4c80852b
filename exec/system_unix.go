//go:build darwin || freebsd || linux || netbsd || openbsd

package exec

import (
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func sharesJob(attr *syscall.SysProcAttr) bool { return child.StaysInGroup(attr) }
func traced(attr *syscall.SysProcAttr) bool    { return attr != nil && attr.Ptrace }
func stopped(state *os.ProcessState) bool      { return state.Sys().(syscall.WaitStatus).Stopped() }
func isTerminal(f *os.File) bool               { return terminal.Is(f.Fd()) }

func leavesSession(attr *syscall.SysProcAttr) bool {
	return attr != nil && attr.Setsid && !attr.Setctty
}

// isPipe counts a pair of sockets as one, but not a listener or a connection that is
// handed on.
func isPipe(f *os.File) bool {
	peer, _ := syscall.Getpeername(int(f.Fd()))
	if local, ok := peer.(*syscall.SockaddrUnix); ok {
		return local.Name == "" || local.Name == "@"
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// diedOfJobSignal reports whether the root died of a signal that is sent to whole jobs.
func diedOfJobSignal(exit driver.Exit) bool {
	return slices.Contains([]syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}, exit.Signal)
}

// yieldToJobSignal gives the host time to die of that signal too, before it lets the
// leftovers go. The pause is on the system's clock, which runs under testing/synctest too.
func yieldToJobSignal() {
	for range 10 { // a signal cuts one short
		rawfile.Sleep(10 * time.Millisecond)
	}
}
