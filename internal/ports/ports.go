// Package ports says which processes listen on or hold which ports, and whether they
// have a client. It asks the kernel, and runs no program. On a system that cannot
// tell, its errors match [errors.ErrUnsupported].
package ports

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
)

// A Listener is one process's hold on a listening socket. A socket that several
// processes share gives one for each.
type Listener struct {
	Addr netip.AddrPort
	Pid  int // 0 if the system does not show the caller who holds the socket
}

// A socket is one process's hold on a TCP, UDP or Unix socket.
type socket struct {
	pid           int
	state         state
	udp           bool
	local, remote endpoint
	path          string // what a Unix socket is bound to; an accepted one has its listener's
}

type state byte

const (
	passing   state = iota // a connection that is being made or closed, or a UDP client
	connected              // over TCP or a Unix socket
	listening              // likewise
	bound                  // it has its port, and is neither a TCP listener nor a client
	abandoned              // a connection that no process has, as in TIME_WAIT
)

// A scope says which sockets a caller needs. It may be given more.
type scope byte

const (
	streams   scope = iota // those that are connected or listening
	portUsers              // all of TCP and UDP
)

// An endpoint is one end of a connection.
type endpoint struct {
	addr netip.AddrPort // for TCP
	id   uint64         //nolint:unused // for a Unix socket, of which Windows lists none
}

// On returns the listeners on port, for IPv4 and IPv6. macOS shows other users'
// sockets only to root.
func On(port uint16) ([]Listener, error) {
	found, err := on(streams, []uint16{port})
	if err != nil {
		return nil, fmt.Errorf("finding who listens on port %d: %w", port, err)
	}
	return listeners(found), nil
}

// Of returns the listeners among pids. If the caller may not look at some of
// them, it returns the others' and an error that matches [os.ErrPermission].
func Of(pids []int) ([]Listener, error) {
	found, err := of(streams, pids)
	if err != nil {
		err = fmt.Errorf("listing listening ports: %w", err)
	}
	return listeners(found), err
}

// Servers returns those of pids that are seen to listen, on a TCP port or a Unix socket.
func Servers(pids []int) (servers []int) {
	found, _ := of(streams, pids)
	for _, s := range found {
		if s.state == listening {
			servers = append(servers, s.pid)
		}
	}
	return servers
}

// Parse reads a port's number.
func Parse(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return uint16(port), nil
}

func listeners(sockets []socket) (found []Listener) {
	for _, s := range sockets {
		if s.state == listening && s.local.addr.IsValid() {
			found = append(found, Listener{s.local.addr, s.pid})
		}
	}
	slices.SortFunc(found, func(a, b Listener) int {
		return cmp.Or(cmp.Compare(a.Addr.Port(), b.Addr.Port()), a.Addr.Compare(b.Addr), cmp.Compare(a.Pid, b.Pid))
	})
	return slices.Compact(found)
}
