package ports

import "github.com/goproctree/go-proctree/internal/early/proctable"

var kernel = xnu{proctable.CallProcInfo}

func on(port uint16) ([]socket, error) { return kernel.on(port) }
func of(pids []int) ([]socket, error)  { return kernel.of(pids) }

// PeerAt looks at the far end of the Unix socket that is one of pid's descriptors.
func PeerAt(pid, fd int) proctable.Peer { return kernel.peerAt(pid, fd) }
