//go:build darwin || linux

package ports

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
)

// procInfo is macOS's system call proc_info. It returns how many bytes it wrote,
// or with an empty buffer how many a list may need. It is a value so that what
// reads its answers can be tested on Linux too.
type procInfo func(call, pid, flavor, arg int, buf []byte) (int, error)

// From xnu's bsd/sys/proc_info.h and proc_info_private.h.
const (
	callListPids, flavorAllPids = 1, 1
	callPidInfo, flavorListFDs  = 2, 1
	callFDInfo, flavorSocket    = 3, 3

	pidSize      = 4
	fdInfoSize   = 8 // struct proc_fdinfo: the descriptor, then its type
	fdTypeSocket = 2

	// In struct socket_fdinfo.
	socketInfoSize            = 792
	idAt                      = 160       // soi_so
	optionsAt, optionListen   = 188, 2    // soi_options, SO_ACCEPTCONN
	kindAt, kindTCP, kindUnix = 256, 2, 3 // soi_kind

	remotePortAt, portAt                   = 264, 268  // insi_fport and insi_lport, in network order
	versionAt, versionIPv6                 = 288, 2    // insi_vflag
	remoteAddrAt, addrAt                   = 296, 312  // insi_faddr and insi_laddr: 16 bytes, of which IPv4 uses the last four
	stateAt, stateListen, stateEstablished = 344, 1, 4 // tcpsi_state

	peerAt           = 264      // unsi_conn_so
	pathAt, pathSize = 282, 104 // unsi_addr's sun_path
)

func (call procInfo) on(port uint16) ([]socket, error) {
	list, err := call.list(callListPids, flavorAllPids, 0, pidSize) // this call takes its flavor in the pid's place
	if err != nil {
		return nil, err
	}
	var pids []int
	for pid := range slices.Chunk(list, pidSize) {
		pids = append(pids, number(pid))
	}
	found, err := call.of(pids)
	if errors.Is(err, os.ErrPermission) {
		err = nil
	}
	return slices.DeleteFunc(found, func(s socket) bool { return s.local.addr.Port() != port }), err
}

func (call procInfo) of(pids []int) (found []socket, denied error) {
	info := make([]byte, socketInfoSize)
	for _, pid := range pids {
		fds, err := call.list(callPidInfo, pid, flavorListFDs, fdInfoSize)
		if errors.Is(err, os.ErrPermission) {
			denied = err
		} else if err != nil && !errors.Is(err, syscall.ESRCH) {
			return nil, err
		}
		for fd := range slices.Chunk(fds, fdInfoSize) {
			if number(fd[4:]) != fdTypeSocket {
				continue
			}
			if _, err := call(callFDInfo, pid, flavorSocket, number(fd), info); err != nil {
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

// list makes a call whose answer is an array. The kernel's estimate of its size
// leaves room for growth.
func (call procInfo) list(which, pid, flavor, recordSize int) ([]byte, error) {
	size, err := call(which, pid, flavor, 0, nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buf := make([]byte, size)
	if size, err = call(which, pid, flavor, 0, buf); err != nil {
		return nil, err
	}
	return buf[:size-size%recordSize], nil
}

// decodeSocket reports false for one that neither listens nor is connected.
func decodeSocket(info []byte) (s socket, ok bool) {
	switch number(info[kindAt:]) {
	case kindTCP:
		state := number(info[stateAt:])
		s.listening = state == stateListen
		s.local.addr, s.remote.addr = decodeAddress(info, addrAt, portAt), decodeAddress(info, remoteAddrAt, remotePortAt)
		return s, s.listening || state == stateEstablished
	case kindUnix:
		s.listening = info[optionsAt]&optionListen != 0
		s.local.id, s.remote.id = binary.LittleEndian.Uint64(info[idAt:]), binary.LittleEndian.Uint64(info[peerAt:])
		s.path, _, _ = strings.Cut(string(info[pathAt:][:pathSize]), "\x00")
		return s, s.listening || s.remote.id != 0
	}
	return s, false
}

func decodeAddress(info []byte, addr, port int) netip.AddrPort {
	ip := netip.AddrFrom4([4]byte(info[addr+12:]))
	if info[versionAt]&versionIPv6 != 0 {
		ip = netip.AddrFrom16([16]byte(info[addr:])).Unmap()
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(info[port:]))
}

func number(b []byte) int { return int(int32(binary.LittleEndian.Uint32(b))) }
