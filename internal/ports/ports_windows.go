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
type rowLayout struct{ family, size, addr, addrEnd, port, pid int }

var layouts = [...]rowLayout{
	{family: windows.AF_INET, size: 24, addr: 4, addrEnd: 8, port: 8, pid: 20},
	{family: windows.AF_INET6, size: 56, addr: 0, addrEnd: 16, port: 20, pid: 52},
}

func on(port uint16) ([]Listener, error) {
	return listening(func(l Listener) bool { return l.Addr.Port() == port })
}

func of(pids []int) ([]Listener, error) {
	return listening(func(l Listener) bool { return slices.Contains(pids, l.Pid) })
}

// listening gives each socket once, under the process that bound it.
func listening(wanted func(Listener) bool) (found []Listener, err error) {
	for _, at := range layouts {
		table, err := readTable(at.family)
		if err != nil {
			return nil, err
		}
		count := int(binary.LittleEndian.Uint32(table))
		for row := range slices.Chunk(table[4:4+count*at.size], at.size) {
			ip, _ := netip.AddrFromSlice(row[at.addr:at.addrEnd])
			l := Listener{
				Addr: netip.AddrPortFrom(ip.Unmap(), binary.BigEndian.Uint16(row[at.port:])),
				Pid:  int(binary.LittleEndian.Uint32(row[at.pid:])),
			}
			if wanted(l) {
				found = append(found, l)
			}
		}
	}
	return found, nil
}

func readTable(family int) ([]byte, error) {
	const ownerPidListener = 3 // TCP_TABLE_OWNER_PID_LISTENER
	for size := uint32(16 << 10); ; {
		table := make([]byte, size)
		status, _, _ := getExtendedTCPTable.Call(uintptr(unsafe.Pointer(&table[0])), uintptr(unsafe.Pointer(&size)), 0, uintptr(family), ownerPidListener, 0)
		switch errno := windows.Errno(status); errno {
		case windows.ERROR_SUCCESS:
			return table, nil
		case windows.ERROR_INSUFFICIENT_BUFFER: // size is now what it takes
		default:
			return nil, os.NewSyscallError("GetExtendedTcpTable", errno)
		}
	}
}
