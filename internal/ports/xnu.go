//go:build darwin || imitatemacos

package ports

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// xnu reads sockets as macOS shows them.
type xnu struct{ call proctable.ProcInfo }

// From xnu's bsd/sys/proc_info.h.
const (
	fdTypeSocket, flavorSocket = 2, 3

	// In struct socket_fdinfo.
	socketInfoSize                    = 792
	idAt                              = 160          // soi_so
	protocolAt, protocolUDP           = 180, 17      // soi_protocol
	optionsAt, optionListen           = 188, 2       // soi_options, SO_ACCEPTCONN
	statusAt, statusDisconnected      = 192, 0x2000  // soi_state, SS_ISDISCONNECTED
	kindAt, kindIP, kindTCP, kindUnix = 256, 1, 2, 3 // soi_kind

	remotePortAt, portAt                   = 264, 268  // insi_fport and insi_lport, in network order
	flagsAt, flagAnyPort                   = 280, 0x40 // insi_flags, INP_ANONPORT: the kernel chose the port
	versionAt, versionIPv6                 = 288, 2    // insi_vflag
	remoteAddrAt, addrAt                   = 296, 312  // insi_faddr and insi_laddr: 16 bytes, of which IPv4 uses the last four
	stateAt, stateListen, stateEstablished = 344, 1, 4 // tcpsi_state

	peerIDAt         = 264      // unsi_conn_so
	pathAt, pathSize = 282, 104 // unsi_addr's sun_path
)

func (x xnu) on(ports ...uint16) ([]socket, error) {
	pids, err := x.call.Pids()
	if err != nil {
		return nil, err
	}
	found, err := x.of(pids)
	if errors.Is(err, os.ErrPermission) {
		err = nil
	}
	return slices.DeleteFunc(found, func(s socket) bool { return !slices.Contains(ports, s.local.addr.Port()) }), err
}

func (x xnu) of(pids []int) (found []socket, denied error) {
	info := make([]byte, socketInfoSize)
	for _, pid := range pids {
		fds, err := x.call.Descriptors(pid, fdTypeSocket)
		if errors.Is(err, os.ErrPermission) {
			denied = err
		} else if err != nil && !errors.Is(err, syscall.ESRCH) {
			return nil, err
		}
		for _, fd := range fds {
			if x.call.Descriptor(pid, fd, flavorSocket, info) != nil {
				continue // it was closed meanwhile
			}
			if s, ok := decodeSocket(info); ok {
				s.pid = pid
				found = append(found, s)
			}
		}
	}
	return found, denied
}

func (x xnu) peerAt(pid, fd int) proctable.Peer {
	info := make([]byte, socketInfoSize)
	switch err := x.call.Descriptor(pid, fd, flavorSocket, info); {
	case errors.Is(err, syscall.ENOTSOCK), errors.Is(err, syscall.EBADF):
		return proctable.NoPeer
	case err != nil, number(info[kindAt:]) != kindUnix:
		return proctable.PeerUnknown
	case isDisconnected(info):
		return proctable.PeerClosed
	}
	return proctable.PeerOpen
}

func (x xnu) peerID(pid, fd int) uint64 {
	info := make([]byte, socketInfoSize)
	if x.call.Descriptor(pid, fd, flavorSocket, info) != nil {
		return 0
	}
	s, _ := decodeSocket(info)
	return s.remote.id
}

// decodeSocket reports false for one that has no port, and neither listens nor is connected.
func decodeSocket(info []byte) (s socket, ok bool) {
	kind := number(info[kindAt:])
	if kind == kindUnix {
		if s.state = connected; info[optionsAt]&optionListen != 0 {
			s.state = listening
		}
		s.local.id, s.remote.id = binary.LittleEndian.Uint64(info[idAt:]), binary.LittleEndian.Uint64(info[peerIDAt:])
		s.path, _, _ = strings.Cut(string(info[pathAt:][:pathSize]), "\x00")
		return s, s.state == listening || s.remote.id != 0
	}
	s.udp = kind == kindIP && number(info[protocolAt:]) == protocolUDP
	if kind != kindTCP && !s.udp {
		return s, false
	}
	s.local.addr, s.remote.addr = decodeAddress(info, addrAt, portAt), decodeAddress(info, remoteAddrAt, remotePortAt)
	hasPeer := s.remote.addr.Port() != 0
	switch tcpState := number(info[stateAt:]); {
	case s.udp:
		if !hasPeer || info[flagsAt]&flagAnyPort == 0 {
			s.state = bound
		}
	case tcpState == stateListen:
		s.state = listening
	case tcpState == stateEstablished:
		s.state = connected
	case !hasPeer && !isDisconnected(info):
		s.state = bound
	}
	return s, s.local.addr.Port() != 0
}

func isDisconnected(info []byte) bool {
	return binary.LittleEndian.Uint16(info[statusAt:])&statusDisconnected != 0
}

func decodeAddress(info []byte, addr, port int) netip.AddrPort {
	ip := netip.AddrFrom4([4]byte(info[addr+12:]))
	if info[versionAt]&versionIPv6 != 0 {
		ip = netip.AddrFrom16([16]byte(info[addr:])).Unmap()
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(info[port:]))
}

func number(b []byte) int { return int(int32(binary.LittleEndian.Uint32(b))) }
