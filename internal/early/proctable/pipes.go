package proctable

// A PipeID is the same for both ends of a pipe, in every process.
type PipeID string

// IsPath reports whether id names a file, which may or may not be a named pipe.
func (id PipeID) IsPath() bool { return hasPrefix(string(id), "/") }

// IsSocket reports whether id names a socket. Its other end has another name.
func (id PipeID) IsSocket() bool { return hasPrefix(string(id), "socket:") }

// An Output is a process's hold on the writing end of a pipe.
type Output struct {
	Pipe        PipeID
	Redirection bool // it is only for writing, and stays open in an exec
}

// A Flow is the state of a pipe.
type Flow struct {
	Unread int // bytes
	Peer   Peer
}

// A Peer is the state of the far end of a process's descriptor. The kernel gives it, and
// so counts holders that we cannot see.
type Peer byte

// The states of a far end.
const (
	PeerUnknown Peer = iota // the system does not say
	NoPeer                  // the descriptor is a terminal, a file or closed
	PeerOpen                // some process has the other end
	PeerClosed              // no process has
)

func hasPrefix(text, prefix string) bool {
	return len(text) >= len(prefix) && text[:len(prefix)] == prefix
}
