package ports

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// A Use is one way in which a process has a port as its own end, on any address. A
// client's connection to a port is no use of that port.
type Use struct {
	Port     uint16
	Protocol Protocol
	Kind     Kind
	Pid      int // 0 if nobody has the socket, or the system does not show the caller who
}

// A Protocol is TCP or UDP.
type Protocol string

// The protocols.
const (
	TCP Protocol = "tcp"
	UDP Protocol = "udp"
)

// A Kind says what a socket does with its port.
type Kind byte

// The kinds. Only the first two hold a port as a server does.
const (
	Listening  Kind = iota // over TCP
	Bound                  // over UDP, or over TCP before it listens
	Connection             // one that was accepted, or a client's that happened to get the port
	Remnant                // a connection that no process has, as in TIME_WAIT
)

// Holds reports whether u is a server's kind of use.
func (u Use) Holds() bool { return u.Kind == Listening || u.Kind == Bound }

// Uses returns the uses of ports, in order. macOS shows other users' sockets only to root.
// Windows and older Linux leave out a TCP socket that is only bound. See [Taken].
func Uses(ports []uint16) ([]Use, error) {
	found, err := on(portUsers, ports)
	if err != nil {
		return nil, fmt.Errorf("finding who holds a port: %w", err)
	}
	return uses(found), nil
}

// HeldBy returns, in order, the ports that pids hold as servers do. It fails as [Of] does.
func HeldBy(pids []int) ([]Use, error) {
	found, err := of(portUsers, pids)
	if err != nil {
		err = fmt.Errorf("listing bound ports: %w", err)
	}
	return slices.DeleteFunc(uses(found), func(u Use) bool { return !u.Holds() }), err
}

// Taken reports whether the kernel would refuse port to a new server, on loopback or on all
// addresses. So it knows of sockets that [Uses] cannot show. It binds the port for an instant,
// and does not listen. It reports false for a port that the caller may not bind.
func Taken(port uint16) bool {
	return slices.ContainsFunc([]string{"0.0.0.0", "127.0.0.1", "::", "::1"}, func(ip string) bool {
		addr := netip.AddrPortFrom(netip.MustParseAddr(ip), port)
		if !refused(addr) {
			return false
		}
		time.Sleep(50 * time.Millisecond) // another proctree may be trying the same
		return refused(addr)
	})
}

func uses(sockets []socket) (found []Use) {
	kinds := [...]Kind{listening: Listening, bound: Bound, connected: Connection, passing: Connection, abandoned: Remnant}
	for _, s := range sockets {
		u := Use{s.local.addr.Port(), TCP, kinds[s.state], s.pid}
		if s.udp {
			u.Protocol = UDP
		}
		if u.Port != 0 {
			found = append(found, u)
		}
	}
	slices.SortFunc(found, func(a, b Use) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Pid, b.Pid))
	})
	return slices.Compact(found)
}
