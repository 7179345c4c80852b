package ports

import "fmt"

// A Service is where clients connect: a TCP port, or else a Unix socket.
type Service struct {
	Port uint16
	Path string
}

// InUse returns the services that pids listen on, and on which they have accepted
// a connection, still open, from anyone but themselves. It fails as [Of] does.
// Windows shows no Unix sockets.
func InUse(pids []int) ([]Service, error) {
	sockets, err := of(pids)
	if err != nil {
		err = fmt.Errorf("listing connections: %w", err)
	}
	return inUse(sockets), err
}

func inUse(sockets []socket) (used []Service) {
	type connection struct{ from, to endpoint }
	own, unused := map[connection]bool{}, map[Service]bool{}
	for _, s := range sockets {
		if s.listening {
			unused[s.service()] = true
		} else {
			own[connection{s.local, s.remote}] = true
		}
	}
	for _, s := range sockets {
		if !s.listening && unused[s.service()] && !own[connection{s.remote, s.local}] {
			used = append(used, s.service())
			delete(unused, s.service())
		}
	}
	return used
}

func (s socket) service() Service { return Service{s.local.addr.Port(), s.path} }
