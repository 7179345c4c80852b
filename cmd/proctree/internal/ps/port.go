package ps

import (
	"fmt"
	"slices"

	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/internal/procinfo"
	"github.com/goproctree/go-proctree/proctree"
)

// A Port is a chosen port, as it was at one look.
type Port struct {
	Number  uint16
	Holders []proctree.Process // those that are seen to have it bound

	hidden      bool               // it has a holder that is not seen
	connections []proctree.Process // those that have it as a connection's own end
	remnants    bool
}

// LookUp finds who has each port.
func LookUp(numbers []uint16) ([]Port, error) {
	uses, err := ports.Uses(numbers)
	if err != nil {
		return nil, err
	}
	found := make([]Port, len(numbers))
	for i, number := range numbers {
		found[i].Number = number
	}
	for _, u := range uses {
		port := &found[slices.Index(numbers, u.Port)]
		var info procinfo.Info
		var seen bool
		if u.Pid != 0 {
			info, seen = procinfo.Describe(u.Pid) // Windows names the process that bound it, even once that has exited
		}
		switch {
		case u.Kind == ports.Remnant:
			port.remnants = true
		case !u.Holds():
			port.connections = append(port.connections, proctree.Process(info))
		case !seen:
			port.hidden = true
		case !port.HeldBy(proctree.Process(info)):
			port.Holders = append(port.Holders, proctree.Process(info))
		}
	}
	return found, nil
}

// HeldBy reports whether process is among the Holders.
func (p Port) HeldBy(process proctree.Process) bool {
	return slices.ContainsFunc(p.Holders, func(h proctree.Process) bool { return h.Pid == process.Pid })
}

// HolderPids lists the holders of all the ports.
func HolderPids(found []Port) (pids []int) {
	for _, port := range found {
		for _, p := range port.Holders {
			if !slices.Contains(pids, p.Pid) {
				pids = append(pids, p.Pid)
			}
		}
	}
	return pids
}

// Obstacle says what keeps the port from a new server, other than its Holders. Closed
// connections are no error, since nobody holds them and they expire: they linger.
func (p Port) Obstacle() (lingers bool, err error) {
	if !p.hidden && (len(p.Holders) > 0 || !ports.Taken(p.Number)) {
		return false, nil
	}
	switch {
	case p.hidden:
	case len(p.connections) > 0 && p.connections[0].Pid != 0:
		return false, fmt.Errorf("port %d is one end of a connection of %v, which is not a server on it and is left alone", p.Number, p.connections[0])
	case len(p.connections) == 0 && p.remnants:
		return true, nil
	}
	return false, fmt.Errorf("port %d is held by a process that the system does not show you, such as another user's", p.Number)
}
