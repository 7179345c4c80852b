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

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/ports"
)

var errNoListener = errors.New("no member listens on the port")

// A strangerError names a listener that is not a member.
type strangerError struct {
	condition Condition
	who       string
}

func (e *strangerError) Error() string {
	held := "the socket"
	if e.condition.port != 0 {
		held = fmt.Sprint("port ", e.condition.port)
	}
	return fmt.Sprintf("%s is held by %s, which is not in the tree; if that is meant, as behind docker run, wait for %s%v",
		held, e.who, anyPrefix, e.condition)
}

func isStranger(err error) bool {
	_, is := errors.AsType[*strangerError](err)
	return is
}

// checkListener returns nil if a member takes the port's connections to the address at.
// With no address a member may listen on any, but no stranger where a client of
// localhost could reach it. If the system cannot tell, the error matches
// [errors.ErrUnsupported].
func (c Condition) checkListener(tree *engine.Tree, at netip.Addr) error {
	listeners, err := ports.On(c.port)
	if err != nil {
		return err
	}
	if at.IsValid() {
		listeners = serving(listeners, at)
	}
	if len(listeners) == 0 {
		if runtime.GOOS == "darwin" { // it hides not only who holds a socket, but the socket
			return cmp.Or(hiddenMember(tree), errNoListener)
		}
		return errNoListener
	}
	members, err := memberPids(tree) // after the listeners, so that none is too young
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
			return c.stranger(tree, l.Pid)
		}
	}
	return nil
}

// serving returns the listeners that get a connection to at: those bound most narrowly.
func serving(listeners []ports.Listener, at netip.Addr) (found []ports.Listener) {
	for _, bound := range []netip.Addr{at, netip.PrefixFrom(at, 0).Masked().Addr(), netip.IPv6Unspecified()} {
		for _, l := range listeners {
			if l.Addr.Addr().WithZone("") == bound {
				found = append(found, l)
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

// stranger names the listener pid, which is 0 if it is hidden.
func (c Condition) stranger(tree *engine.Tree, pid int) error {
	if pid == 0 {
		return cmp.Or[error](hiddenMember(tree), &strangerError{c, "a process that this user cannot see"})
	}
	who := strconv.Itoa(pid)
	for _, p := range engine.Describe([]int{pid}) {
		who = p.String()
	}
	return &strangerError{c, "process " + who}
}

// hiddenMember returns [errors.ErrUnsupported] if some member's sockets cannot be
// seen, as under sudo. A hidden listener may then be that member.
func hiddenMember(tree *engine.Tree) error {
	members, err := memberPids(tree)
	if err == nil {
		_, err = ports.Of(members)
	}
	if errors.Is(err, os.ErrPermission) {
		return errors.ErrUnsupported
	}
	return err
}

func memberPids(tree *engine.Tree) ([]int, error) {
	members, err := tree.Members()
	pids := make([]int, len(members))
	for i, m := range members {
		pids[i] = m.Pid
	}
	return pids, err
}
