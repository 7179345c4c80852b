package ports

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
)

// A row is a TCP or UDP socket in the kernel's tables, which do not say who holds it.
type row struct {
	socket
	inode uint32
}

// readRows returns those of the caller's network namespace.
func readRows(need scope) (rows []row, err error) {
	files := []string{"tcp", "tcp6"}
	if need == portUsers {
		files = append(files, "udp", "udp6")
		rows = boundTCP() // first, so that one that begins to listen meanwhile is not missed
	}
	for _, file := range files {
		text, err := os.ReadFile("/proc/net/" + file)
		switch absent := errors.Is(err, os.ErrNotExist); {
		case file == "tcp" && (absent || errors.Is(err, os.ErrPermission)):
			return nil, fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
		case err != nil && !absent: // as it is in a kernel without IPv6
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			if r, ok := parseRow(line, strings.HasPrefix(file, "udp")); ok {
				rows = append(rows, r)
			}
		}
	}
	return rows, nil
}

type portRange struct{ first, last uint16 }

func (r portRange) has(port uint16) bool { return r.first <= port && port <= r.last }

// ephemeral returns the ports that the kernel gives to clients.
var ephemeral = sync.OnceValue(func() portRange {
	r := portRange{32768, 60999} // the default
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	_, _ = fmt.Sscan(string(text), &r.first, &r.last)
	return r
})

// parseRow reports false for any line but a socket's.
func parseRow(line string, udp bool) (r row, ok bool) {
	const localColumn, remoteColumn, stateColumn, inodeColumn = 1, 2, 3, 9
	const established, listen = "01", "0A"
	columns := strings.Fields(line)
	if len(columns) <= inodeColumn {
		return r, false
	}
	inode, err := strconv.ParseUint(columns[inodeColumn], 10, 32)
	r.inode, r.udp = uint32(inode), udp
	r.local.addr, r.remote.addr = parseAddress(columns[localColumn]), parseAddress(columns[remoteColumn])
	switch state := columns[stateColumn]; {
	case udp:
		if state != established || !ephemeral().has(r.local.addr.Port()) { // a server may connect too, as nc does
			r.state = bound
		}
	case state == listen:
		r.state = listening
	case inode == 0:
		r.state = abandoned
	case state == established:
		r.state = connected
	}
	return r, err == nil && r.local.addr.IsValid()
}

// parseAddress returns the zero value if text is no address.
func parseAddress(text string) netip.AddrPort {
	hexIP, hexPort, _ := strings.Cut(text, ":")
	raw, ipErr := hex.DecodeString(hexIP)
	port, portErr := strconv.ParseUint(hexPort, 16, 16)
	for word := raw; len(word) >= 4; word = word[4:] { // each is printed as a number in the machine's order
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	ip, ok := netip.AddrFromSlice(raw)
	if !ok || ipErr != nil || portErr != nil {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(ip.Unmap(), uint16(port))
}
