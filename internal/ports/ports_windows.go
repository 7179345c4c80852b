package ports

import (
	"encoding/binary"
	"net/netip"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getExtendedTCPTable = windows.NewLazySystemDLL("iphlpapi.dll").NewProc("GetExtendedTcpTable")

// A rowLayout gives the offsets in MIB_TCPROW_OWNER_PID or MIB_TCP6ROW_OWNER_PID.
type rowLayout struct{ family, size, addrSize, addr, port, remoteAddr, remotePort, state, pid int }

var layouts = [...]rowLayout{
	{family: windows.AF_INET, size: 24, addrSize: 4, addr: 4, port: 8, remoteAddr: 12, remotePort: 16, state: 0, pid: 20},
	{family: windows.AF_INET6, size: 56, addrSize: 16, addr: 0, port: 20, remoteAddr: 24, remotePort: 44, state: 48, pid: 52},
}

func on(port uint16) ([]socket, error) {
	return tcpSockets(func(s socket) bool { return s.local.addr.Port() == port })
}

func of(pids []int) ([]socket, error) {
	return tcpSockets(func(s socket) bool { return slices.Contains(pids, s.pid) })
}

// tcpSockets gives each socket once, under the process that bound it.
func tcpSockets(wanted func(socket) bool) (found []socket, err error) {
	const listen, established = 2, 5 // MIB_TCP_STATE
	for _, at := range layouts {
		table, err := readTable(at.family)
		if err != nil {
			return nil, err
		}
		count := int(binary.LittleEndian.Uint32(table))
		for row := range slices.Chunk(table[4:4+count*at.size], at.size) {
			end := func(addr, port int) endpoint {
				ip, _ := netip.AddrFromSlice(row[addr:][:at.addrSize])
				return endpoint{addr: netip.AddrPortFrom(ip.Unmap(), binary.BigEndian.Uint16(row[port:]))}
			}
			state := binary.LittleEndian.Uint32(row[at.state:])
			s := socket{
				pid:       int(binary.LittleEndian.Uint32(row[at.pid:])),
				listening: state == listen,
				local:     end(at.addr, at.port),
				remote:    end(at.remoteAddr, at.remotePort),
			}
			if (s.listening || state == established) && wanted(s) {
				found = append(found, s)
			}
		}
	}
	return found, nil
}

func readTable(family int) ([]byte, error) {
	const ownerPidAll = 5 // TCP_TABLE_OWNER_PID_ALL
	for size := uint32(16 << 10); ; {
		table := make([]byte, size)
		status, _, _ := getExtendedTCPTable.Call(uintptr(unsafe.Pointer(&table[0])), uintptr(unsafe.Pointer(&size)), 0, uintptr(family), ownerPidAll, 0)
		switch errno := windows.Errno(status); errno {
		case windows.ERROR_SUCCESS:
			return table, nil
		case windows.ERROR_INSUFFICIENT_BUFFER: // size is now what it takes
		default:
			return nil, os.NewSyscallError("GetExtendedTcpTable", errno)
		}
	}
}
