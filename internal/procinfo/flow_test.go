//go:build darwin || linux

package procinfo_test

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/procinfo"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

func socketPair() (a, b *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "a"), os.NewFile(uintptr(fds[1]), "b"), nil
}

// started returns the pid of a child that leaves its stdin and stdout alone.
func started(t *testing.T, stdin, stdout *os.File) int {
	board := fixture.NewBoard(t)
	cmd := fixture.Command(board.Mark("up"), fixture.Hang())
	cmd.Stdin, cmd.Stdout = stdin, stdout
	if err := errors.Join(cmd.Start(), stdin.Close(), stdout.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	board.Await(t, "up")
	return cmd.Process.Pid
}

func TestTheFarEndOfAStream(t *testing.T) {
	for name, pair := range map[string]func() (r, w *os.File, err error){"pipe": os.Pipe, "socket": socketPair} {
		t.Run(name, func(t *testing.T) {
			stdin, feed, inErr := pair()
			drain, stdout, outErr := pair()
			if err := errors.Join(inErr, outErr); err != nil {
				t.Fatal(err)
			}
			pid := started(t, stdin, stdout)
			if _, err := feed.WriteString("12345"); err != nil {
				t.Fatal(err)
			}
			if flow := procinfo.FlowAt(pid, 0); name == "pipe" && flow.Unread != 5 {
				t.Errorf("%d bytes are unread", flow.Unread)
			}
			for fd, ours := range []*os.File{feed, drain} {
				open := procinfo.FlowAt(pid, fd).Peer
				ours.Close()
				if closed := procinfo.FlowAt(pid, fd).Peer; open != proctable.PeerOpen || closed != proctable.PeerClosed {
					t.Errorf("the peer of %d is %d, and then %d", fd, open, closed)
				}
			}
		})
	}
}

func TestAFileHasNoFarEnd(t *testing.T) {
	null, nullErr := os.Open(os.DevNull)
	file, err := os.CreateTemp(t.TempDir(), "")
	if err := errors.Join(nullErr, err); err != nil {
		t.Fatal(err)
	}
	pid := started(t, null, file)
	for fd := range 2 {
		if peer := procinfo.FlowAt(pid, fd).Peer; peer != proctable.NoPeer {
			t.Errorf("the peer of %d is %d", fd, peer)
		}
	}
}
