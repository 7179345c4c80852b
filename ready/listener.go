package ready

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strconv"

	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/proctree"
)

var errNoListener = errors.New("no member listens on the port")

// A strangerError names a listener that is not a member.
type strangerError struct {
	condition Condition
	who       string
}

func (e *strangerError) Error() string {
	return fmt.Sprintf("port %d is held by %s, which is not in the tree; if that is meant, as behind docker run -p, wait for %s%v",
		e.condition.port, e.who, anyPrefix, e.condition)
}

// checkListener returns nil if a member listens on the port, and no stranger
// does where a client of localhost could reach it. If the system cannot tell,
// the error matches [errors.ErrUnsupported].
func (c Condition) checkListener(cmd *proctree.Cmd) error {
	listeners, err := ports.On(c.port)
	if err != nil {
		return err
	}
	if len(listeners) == 0 {
		if runtime.GOOS == "darwin" { // it hides not only who holds a socket, but the socket
			return cmp.Or(hiddenMember(cmd), errNoListener)
		}
		return errNoListener
	}
	members, err := memberPids(cmd) // after the listeners, so that none is too young
	if err != nil {
		return err
	}
	ours := map[netip.AddrPort]bool{}
	for _, l := range listeners {
		if slices.Contains(members, l.Pid) {
			ours[l.Addr] = true
		}
	}
	for _, l := range listeners {
		ip := l.Addr.Addr()
		if !ours[l.Addr] && (len(ours) == 0 || ip.IsLoopback() || ip.IsUnspecified()) {
			return c.stranger(cmd, l.Pid)
		}
	}
	return nil
}

// stranger names the listener pid, which is 0 if it is hidden.
func (c Condition) stranger(cmd *proctree.Cmd, pid int) error {
	if pid == 0 {
		return cmp.Or[error](hiddenMember(cmd), &strangerError{c, "a process that this user cannot see"})
	}
	who := strconv.Itoa(pid)
	if tree, err := proctree.Attach(pid, proctree.Options{}); err == nil {
		who = tree.Root().String()
		tree.Close()
	}
	return &strangerError{c, "process " + who}
}

// hiddenMember returns [errors.ErrUnsupported] if some member's sockets cannot be
// seen, as under sudo. A hidden listener may then be that member.
func hiddenMember(cmd *proctree.Cmd) error {
	members, err := memberPids(cmd)
	if err == nil {
		_, err = ports.Of(members)
	}
	if errors.Is(err, os.ErrPermission) {
		return errors.ErrUnsupported
	}
	return err
}

func memberPids(cmd *proctree.Cmd) ([]int, error) {
	members, err := cmd.Members()
	pids := make([]int, len(members))
	for i, m := range members {
		pids[i] = m.Pid
	}
	return pids, err
}
