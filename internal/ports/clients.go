package ports

import (
	"fmt"
	"slices"
)

// A Service is where clients connect: a TCP port, or else a Unix socket.
type Service struct {
	Port uint16
	Path string
}

// InUse returns, for each set of pids, the services that they listen on, and on which they have
// accepted a connection, still open, from anyone but themselves. It takes many sets because the
// system's table of sockets is slow to read. It fails as [Of] does. Windows shows no Unix sockets.
func InUse(sets [][]int) ([][]Service, error) {
	sockets, err := of(streams, slices.Concat(sets...))
	if err != nil {
		err = fmt.Errorf("listing connections: %w", err)
	}
	held := map[int][]socket{}
	for _, s := range sockets {
		held[s.pid] = append(held[s.pid], s)
	}
	used := make([][]Service, len(sets))
	for i, pids := range sets {
		var own []socket
		for _, pid := range pids {
			own = append(own, held[pid]...)
		}
		used[i] = inUse(own)
	}
	return used, err
}

func inUse(sockets []socket) (used []Service) {
	type connection struct{ from, to endpoint }
	own, unused := map[connection]bool{}, map[Service]bool{}
	for _, s := range sockets {
		switch s.state {
		case listening:
			unused[s.service()] = true
		case connected:
			own[connection{s.local, s.remote}] = true
		}
	}
	for _, s := range sockets {
		if s.state == connected && unused[s.service()] && !own[connection{s.remote, s.local}] {
			used = append(used, s.service())
			delete(unused, s.service())
		}
	}
	return used
}

func (s socket) service() Service { return Service{s.local.addr.Port(), s.path} }
