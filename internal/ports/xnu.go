//go:build darwin || linux

package ports

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"slices"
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
	socketInfoSize         = 792
	kindAt, kindTCP        = 256, 2 // soi_kind
	portAt                 = 268    // insi_lport, in network order
	versionAt, versionIPv6 = 288, 2 // insi_vflag
	addrAt                 = 312    // insi_laddr: 16 bytes, of which IPv4 uses the last four
	stateAt, stateListen   = 344, 1 // tcpsi_state
)

func (call procInfo) on(port uint16) ([]Listener, error) {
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
	return slices.DeleteFunc(found, func(l Listener) bool { return l.Addr.Port() != port }), err
}

func (call procInfo) of(pids []int) (found []Listener, denied error) {
	socket := make([]byte, socketInfoSize)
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
			if _, err := call(callFDInfo, pid, flavorSocket, number(fd), socket); err != nil {
				continue // it was closed meanwhile
			}
			if addr, ok := listeningAddress(socket); ok {
				found = append(found, Listener{addr, pid})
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

func listeningAddress(socket []byte) (netip.AddrPort, bool) {
	ip := netip.AddrFrom4([4]byte(socket[addrAt+12:]))
	if socket[versionAt]&versionIPv6 != 0 {
		ip = netip.AddrFrom16([16]byte(socket[addrAt:])).Unmap()
	}
	addr := netip.AddrPortFrom(ip, binary.BigEndian.Uint16(socket[portAt:]))
	return addr, number(socket[kindAt:]) == kindTCP && number(socket[stateAt:]) == stateListen
}

func number(b []byte) int { return int(int32(binary.LittleEndian.Uint32(b))) }
