package ports

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// A unixState is what the kernel says of a Unix socket.
type unixState struct {
	path      string
	listening bool
	peer      uint32 // the other end's inode; 0 if that is closed, or not yet accepted
	shut      bool   // in both directions
}

// PeerAt looks at the far end of the Unix socket that is one of pid's descriptors.
func PeerAt(pid, fd int) proctable.Peer {
	d, err := proctable.DescriptorAt(pid, fd)
	inode, isSocket := d.Socket()
	if err != nil {
		return proctable.PeerUnknown
	} else if !isSocket {
		return proctable.NoPeer
	}
	switch u := lookUpUnix(inode); {
	case u.peer != 0:
		return proctable.PeerOpen
	case u.shut:
		return proctable.PeerClosed
	}
	return proctable.PeerUnknown
}

// PeerID names the far end of the Unix socket that is one of pid's descriptors, or returns 0.
func PeerID(pid, fd int) uint64 {
	d, _ := proctable.DescriptorAt(pid, fd) // it may not be ours to read
	if inode, isSocket := d.Socket(); isSocket {
		return uint64(lookUpUnix(inode).peer)
	}
	return 0
}

// SocketIDs names, as PeerID does, at least the Unix sockets that pid is seen to hold.
func SocketIDs(pid int) (ids []uint64) {
	inodes, _ := heldBy(pid)
	for _, inode := range inodes {
		ids = append(ids, uint64(inode))
	}
	return ids
}

// lookUpUnix asks as sock_diag(7) describes. The answer is zero if the socket is of
// another kind or network namespace, or the kernel does not say.
func lookUpUnix(inode uint32) (u unixState) {
	const (
		showName, showPeer                          = 1, 4    // UDIAG_SHOW_*
		nameAttribute, peerAttribute, shutAttribute = 0, 2, 6 // UNIX_DIAG_*
		replyHead, stateAt                          = 16, 2   // struct unix_diag_msg
		listen, bothWays                            = 10, 3
	)
	type diagRequest struct {
		Family, Protocol    uint8
		_                   uint16
		States, Inode, Show uint32
		Cookie              uint64
	}
	request := diagRequest{Family: unix.AF_UNIX, States: ^uint32(0), Inode: inode, Show: showName | showPeer, Cookie: ^uint64(0)}
	replies := askKernel(0, request)
	if len(replies) == 0 || len(replies[0]) < replyHead {
		return u
	}
	reply := replies[0]
	u.listening = reply[stateAt] == listen
	for rest := reply[replyHead:]; len(rest) >= 8; {
		size := min(max(4, int(binary.NativeEndian.Uint16(rest))), len(rest))
		switch binary.NativeEndian.Uint16(rest[2:]) {
		case nameAttribute:
			u.path = strings.TrimSuffix(string(rest[4:size]), "\x00")
		case peerAttribute:
			u.peer = binary.NativeEndian.Uint32(rest[4:])
		case shutAttribute:
			u.shut = rest[4] == bothWays
		}
		rest = rest[min((size+3)&^3, len(rest)):]
	}
	return u
}

// unixSocket reports false for any but one that listens or is connected.
func unixSocket(inode uint32) (socket, bool) {
	u := lookUpUnix(inode)
	s := socket{state: connected, path: u.path, local: endpoint{id: uint64(inode)}, remote: endpoint{id: uint64(u.peer)}}
	if u.listening {
		s.state = listening
	}
	return s, u.listening || u.peer != 0
}
