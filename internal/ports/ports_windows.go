package ports

import (
	"encoding/binary"
	"net/netip"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	ipHelper    = windows.NewLazySystemDLL("iphlpapi.dll")
	getTCPTable = ipHelper.NewProc("GetExtendedTcpTable")
	getUDPTable = ipHelper.NewProc("GetExtendedUdpTable")
)

// A rowLayout gives the offsets in MIB_TCPROW_OWNER_PID, MIB_UDPROW_OWNER_PID or their twins for IPv6.
// A row of UDP has no state and no remote end.
type rowLayout struct {
	udp                                                                    bool
	family, size, addrSize, addr, port, remoteAddr, remotePort, state, pid int
}

var layouts = [...]rowLayout{
	{family: windows.AF_INET, size: 24, addrSize: 4, addr: 4, port: 8, remoteAddr: 12, remotePort: 16, state: 0, pid: 20},
	{family: windows.AF_INET6, size: 56, addrSize: 16, addr: 0, port: 20, remoteAddr: 24, remotePort: 44, state: 48, pid: 52},
	{udp: true, family: windows.AF_INET, size: 12, addrSize: 4, addr: 0, port: 4, pid: 8},
	{udp: true, family: windows.AF_INET6, size: 28, addrSize: 16, addr: 0, port: 20, pid: 24},
}

func on(need scope, ports []uint16) ([]socket, error) {
	return sockets(need, func(s socket) bool { return slices.Contains(ports, s.local.addr.Port()) })
}

func of(need scope, pids []int) ([]socket, error) {
	return sockets(need, func(s socket) bool { return slices.Contains(pids, s.pid) })
}

// sockets gives each socket once, under the process that bound it.
func sockets(need scope, wanted func(socket) bool) (found []socket, err error) {
	for _, at := range layouts {
		if at.udp && need == streams {
			continue
		}
		table, err := at.read()
		if err != nil {
			return nil, err
		}
		count := int(binary.LittleEndian.Uint32(table))
		for row := range slices.Chunk(table[4:4+count*at.size], at.size) {
			if s := at.decode(row); wanted(s) {
				found = append(found, s)
			}
		}
	}
	return found, nil
}

func (at rowLayout) decode(row []byte) socket {
	const listen, established = 2, 5 // MIB_TCP_STATE
	end := func(addr, port int) endpoint {
		ip, _ := netip.AddrFromSlice(row[addr:][:at.addrSize])
		return endpoint{addr: netip.AddrPortFrom(ip.Unmap(), binary.BigEndian.Uint16(row[port:]))}
	}
	s := socket{pid: int(binary.LittleEndian.Uint32(row[at.pid:])), udp: at.udp, local: end(at.addr, at.port)}
	switch state := binary.LittleEndian.Uint32(row[at.state:]); {
	case at.udp:
		s.state = bound
	case state == listen:
		s.state = listening
	case s.pid == 0:
		s.state = abandoned
	case state == established:
		s.state, s.remote = connected, end(at.remoteAddr, at.remotePort)
	}
	return s
}

func (at rowLayout) read() ([]byte, error) {
	get, class := getTCPTable, uintptr(5) // TCP_TABLE_OWNER_PID_ALL
	if at.udp {
		get, class = getUDPTable, 1 // UDP_TABLE_OWNER_PID
	}
	for size := uint32(16 << 10); ; {
		table := make([]byte, size)
		status, _, _ := get.Call(uintptr(unsafe.Pointer(&table[0])), uintptr(unsafe.Pointer(&size)), 0, uintptr(at.family), class, 0)
		switch errno := windows.Errno(status); errno {
		case windows.ERROR_SUCCESS:
			return table, nil
		case windows.ERROR_INSUFFICIENT_BUFFER: // size is now what it takes
		default:
			return nil, os.NewSyscallError(get.Name, errno)
		}
	}
}
