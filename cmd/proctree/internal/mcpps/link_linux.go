package mcpps

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// procLink asks the kernel, which also counts holders that we cannot see.
func procLink(pid, fd int) link {
	path := fmt.Sprintf("/proc/%d/fd/%d", pid, fd)
	target, err := os.Readlink(path)
	var inode uint32
	if _, notSocket := fmt.Sscanf(target, "socket:[%d]", &inode); notSocket == nil {
		return socketLink(inode) // node gives its children sockets
	}
	switch {
	case strings.HasPrefix(target, "pipe:"):
		return pipeLink(path, fd)
	case err == nil, errors.Is(err, os.ErrNotExist):
		return noPipe
	}
	return unknown
}

// pipeLink opens the process's own end once more, and reads and writes nothing.
func pipeLink(path string, fd int) link {
	end, err := unix.Open(path, []int{unix.O_RDONLY, unix.O_WRONLY}[fd]|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err != nil {
		return unknown
	}
	defer unix.Close(end)
	polled := []unix.PollFd{{Fd: int32(end)}}
	for _, err = unix.Poll(polled, 0); err == unix.EINTR; {
		_, err = unix.Poll(polled, 0)
	}
	switch {
	case err != nil:
		return unknown
	case polled[0].Revents&(unix.POLLHUP|unix.POLLERR) != 0: // no writer, or no reader
		return hungUp
	}
	return held
}

// socketLink looks up a Unix socket's peer, as sock_diag(7) describes.
func socketLink(inode uint32) link {
	const (
		showPeer      = 4 // UDIAG_SHOW_PEER
		peerAttribute = 2 // UNIX_DIAG_PEER
		shutAttribute = 6 // UNIX_DIAG_SHUTDOWN
		bothWays      = 3
		replyHead     = 16 // struct unix_diag_msg
	)
	type diagRequest struct {
		unix.NlMsghdr
		Family, Protocol    uint8
		_                   uint16
		States, Inode, Show uint32
		Cookie              uint64
	}
	request := diagRequest{Family: unix.AF_UNIX, States: ^uint32(0), Inode: inode, Show: showPeer, Cookie: ^uint64(0)}
	request.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	encoded, _ := binary.Append(nil, binary.NativeEndian, request) // its size is fixed
	reply := askKernel(encoded)
	if len(reply) < replyHead {
		return unknown
	}
	hasPeer, shut := false, false
	for rest := reply[replyHead:]; len(rest) >= 8; {
		size, kind := int(binary.NativeEndian.Uint16(rest)), binary.NativeEndian.Uint16(rest[2:])
		hasPeer = hasPeer || kind == peerAttribute && binary.NativeEndian.Uint32(rest[4:]) != 0
		shut = shut || kind == shutAttribute && rest[4] == bothWays
		rest = rest[min(max(8, (size+3)&^3), len(rest)):]
	}
	switch {
	case hasPeer:
		return held
	case shut: // a connection that is not yet accepted has no peer either
		return hungUp
	}
	return unknown
}

// askKernel returns the body of sock_diag's reply, or nil.
func askKernel(request []byte) []byte {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil
	}
	defer unix.Close(socket)
	if _, err := unix.Write(socket, request); err != nil {
		return nil
	}
	buffer := make([]byte, 4096)
	n, err := unix.Read(socket, buffer) // the kernel answers during the write
	if err != nil {
		return nil
	}
	replies, err := syscall.ParseNetlinkMessage(buffer[:n])
	if err != nil || len(replies) == 0 || replies[0].Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return nil
	}
	return replies[0].Data
}
