package ports

import "github.com/goproctree/go-proctree/internal/early/proctable"

var kernel = xnu{proctable.CallProcInfo}

func on(_ scope, ports []uint16) ([]socket, error) { return kernel.on(ports...) }
func of(_ scope, pids []int) ([]socket, error)     { return kernel.of(pids) }

// PeerAt looks at the far end of the Unix socket that is one of pid's descriptors.
func PeerAt(pid, fd int) proctable.Peer { return kernel.peerAt(pid, fd) }

// PeerID names the far end of the Unix socket that is one of pid's descriptors, or returns 0.
func PeerID(pid, fd int) uint64 { return kernel.peerID(pid, fd) }

// SocketIDs names, as PeerID does, at least the Unix sockets that pid is seen to hold.
func SocketIDs(pid int) (ids []uint64) {
	sockets, _ := kernel.of([]int{pid})
	for _, s := range sockets {
		ids = append(ids, s.local.id)
	}
	return ids
}
