package ports

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// boundTCP lists the TCP sockets that are bound and do not listen yet, which /proc
// leaves out. An older kernel lists none.
func boundTCP() (rows []row) {
	const boundInactive = 13  // TCP_BOUND_INACTIVE
	type diagRequest struct { // struct inet_diag_req_v2
		Family, Protocol uint8
		_                uint16
		States           uint32
		_                [48]byte
	}
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		for _, reply := range askKernel(unix.NLM_F_DUMP, diagRequest{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << boundInactive}) {
			if r, ok := decodeBound(reply); ok {
				rows = append(rows, r)
			}
		}
	}
	return rows
}

// decodeBound reads a struct inet_diag_msg. It reports false for any socket but a bound one.
func decodeBound(reply []byte) (r row, ok bool) {
	const familyAt, stateAt, portAt, addrAt, inodeAt, size = 0, 1, 4, 8, 68, 72
	const closed = 7
	if len(reply) < size || reply[stateAt] != closed {
		return r, false
	}
	ip := netip.AddrFrom4([4]byte(reply[addrAt:]))
	if reply[familyAt] == unix.AF_INET6 {
		ip = netip.AddrFrom16([16]byte(reply[addrAt:])).Unmap()
	}
	r.state, r.local.addr = bound, netip.AddrPortFrom(ip, binary.BigEndian.Uint16(reply[portAt:]))
	r.inode = binary.NativeEndian.Uint32(reply[inodeAt:])
	return r, r.inode != 0
}

// askKernel sends a request of fixed size as sock_diag(7) describes, and returns the
// bodies of the replies. Where the kernel does not say, there are none.
func askKernel[Request any](flags uint16, request Request) (replies [][]byte) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	header := unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | flags}
	encoded, _ := binary.Append(nil, binary.NativeEndian, header)
	encoded, _ = binary.Append(encoded, binary.NativeEndian, request)
	if _, err := unix.Write(fd, encoded); err != nil {
		return nil
	}
	// The kernel answers during the write, and adds to a long answer during each read.
	for buffer := make([]byte, 8192); ; {
		n, err := unix.Read(fd, buffer)
		if err != nil || n == 0 {
			return replies
		}
		messages, _ := syscall.ParseNetlinkMessage(slices.Clone(buffer[:n]))
		for _, m := range messages {
			if m.Header.Type == unix.SOCK_DIAG_BY_FAMILY {
				replies = append(replies, m.Data)
			}
		}
	}
}
