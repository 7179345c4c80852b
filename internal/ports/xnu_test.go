//go:build darwin || imitatemacos

package ports

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// The kernel may give any bytes, and stop short in the middle of a record.
func FuzzMacOSAnswers(f *testing.F) {
	listening, _ := binary.Append(nil, binary.LittleEndian, tcpInfo("[::1]:3000", 2, 1))
	f.Add([]byte{7, 0, 0, 0}, []byte{3, 0, 0, 0, 2, 0, 0, 0}, append(listening, make([]byte, socketInfoSize-len(listening))...))
	f.Add([]byte{7, 0, 0, 0, 8}, []byte{3, 0, 0, 0, 2}, []byte{})
	f.Fuzz(func(t *testing.T, pids, fds, info []byte) {
		kernel := xnu{func(call, _, _ int, _ uintptr, buf []byte) (int, error) {
			answer := map[int][]byte{1: pids, 2: fds, 3: info}[call]
			copy(buf, answer)
			return len(answer), nil
		}}
		found, err := kernel.on(3000)
		if err != nil || slices.ContainsFunc(uses(found), func(u Use) bool { return u.Port != 3000 }) || slices.ContainsFunc(listeners(found), func(l Listener) bool { return !l.Addr.IsValid() || l.Addr.Port() != 3000 }) {
			t.Errorf("got %v, %v", found, err)
		}
	})
}

// socketFDInfo has the fields of xnu's socket_fdinfo in order, so that the offsets
// in the product are checked against a second reading of the header.
type socketFDInfo struct {
	_                      [24]byte  // proc_fileinfo
	_                      [136]byte // vinfo_stat
	_                      [2]uint64 // socket, control block
	_, Protocol, _         int32     // between type and family
	_, _, Status           int16     // after options and linger
	_                      [5]int16  // up to error
	_                      uint32    // out-of-band mark
	_                      [2][24]byte
	Kind, _                int32
	ForeignPort, LocalPort [4]byte
	_                      uint64 // generation
	Flags, _               uint32 // before flow
	Version                uint8
	_                      [7]byte // time to live, padding, reserved
	Foreign, Local         [16]byte
	_                      [16]byte // insi_v4, insi_v6
	State                  int32
}

func tcpInfo(text string, kind, state int32) socketFDInfo {
	addr := netip.MustParseAddrPort(text)
	info := socketFDInfo{Kind: kind, State: state, Version: 2, Local: addr.Addr().As16()}
	if addr.Addr().Is4() {
		info.Version = 1
		clear(info.Local[:12])
	}
	binary.BigEndian.PutUint16(info.LocalPort[:], addr.Port())
	return info
}

func TestMacOSAnswers(t *testing.T) {
	const foreign, gone, server = 1, 2, 3
	sockets := []socketFDInfo{tcpInfo("127.0.0.1:3000", 2, 1), tcpInfo("[::1]:3001", 2, 1), tcpInfo("127.0.0.1:3000", 2, 4), tcpInfo("0.0.0.0:3000", 1, 1)}
	kernel := xnu{func(call, pid, flavor int, arg uintptr, buf []byte) (int, error) {
		switch {
		case buf == nil:
			return 1024, nil
		case call == 1 && pid == 1:
			return binary.Encode(buf, binary.LittleEndian, []int32{foreign, gone, server})
		case pid == foreign:
			return 0, syscall.EPERM
		case pid == gone:
			return 0, syscall.ESRCH
		case call == 2 && flavor == 1: // the last two are a file, and a socket that is closed meanwhile
			return binary.Encode(buf, binary.LittleEndian, []int32{0, 2, 1, 2, 2, 2, 3, 2, 4, 1, 5, 2})
		case call == 3 && flavor == 3 && int(arg) < len(sockets):
			_, err := binary.Encode(buf, binary.LittleEndian, sockets[arg])
			return 792, err
		}
		return 0, syscall.EBADF
	}}
	want := []Listener{{netip.MustParseAddrPort("127.0.0.1:3000"), server}, {netip.MustParseAddrPort("[::1]:3001"), server}}
	if got, err := kernel.on(3000); err != nil || !slices.Equal(listeners(got), want[:1]) {
		t.Errorf("on = %v, %v", got, err)
	}
	if got, err := kernel.of([]int{foreign, gone, server}); !errors.Is(err, os.ErrPermission) || !slices.Equal(listeners(got), want) {
		t.Errorf("of = %v, %v", got, err)
	}
}

func TestMacOSUses(t *testing.T) {
	const udp, anyPort, disconnected = 17, 0x40, 0x2000
	peer := [4]byte{0, 53}
	for name, c := range map[string]struct {
		info socketFDInfo
		want []Use
	}{
		"a UDP server":          {socketFDInfo{Kind: 1, Protocol: udp, Flags: anyPort}, []Use{{3000, UDP, Bound, 0}}},
		"one that has a peer":   {socketFDInfo{Kind: 1, Protocol: udp, ForeignPort: peer}, []Use{{3000, UDP, Bound, 0}}},
		"a UDP client":          {socketFDInfo{Kind: 1, Protocol: udp, ForeignPort: peer, Flags: anyPort}, []Use{{3000, UDP, Connection, 0}}},
		"TCP before it listens": {socketFDInfo{Kind: 2}, []Use{{3000, TCP, Bound, 0}}},
		"TCP that connects":     {socketFDInfo{Kind: 2, State: 2, ForeignPort: peer}, []Use{{3000, TCP, Connection, 0}}},
		"TCP that was reset":    {socketFDInfo{Kind: 2, Status: disconnected}, []Use{{3000, TCP, Connection, 0}}},
		"ICMP":                  {socketFDInfo{Kind: 1, Protocol: 1}, nil},
	} {
		binary.BigEndian.PutUint16(c.info.LocalPort[:], 3000)
		record, _ := binary.Append(nil, binary.LittleEndian, c.info)
		var got []Use
		if s, ok := decodeSocket(record); ok {
			got = uses([]socket{s})
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// unixFDInfo is socketFDInfo for a Unix socket.
type unixFDInfo struct {
	_                 [24 + 136]byte
	Socket, _         uint64
	_                 [3]int32
	Options, _, State int16
	_                 [5]int16
	_                 uint32
	_                 [2][24]byte
	Kind, _           int32
	Peer, _           uint64
	_                 [2]byte // sun_len, sun_family
	Path              [104]byte
}

func TestMacOSClients(t *testing.T) {
	tcp := func(local, remote string, state int32) socketFDInfo {
		info, far := tcpInfo(local, 2, state), tcpInfo(remote, 2, state)
		info.Foreign, info.ForeignPort = far.Local, far.LocalPort
		return info
	}
	unix := func(path string, options int16, id, peer uint64) unixFDInfo {
		info := unixFDInfo{Kind: 3, Options: options, Socket: id, Peer: peer}
		copy(info.Path[:], path)
		return info
	}
	var sockets []socket
	for _, record := range []any{
		tcp("0.0.0.0:1", "0.0.0.0:0", 1), tcp("127.0.0.1:1", "127.0.0.1:50001", 4),
		tcp("0.0.0.0:2", "0.0.0.0:0", 1), tcp("127.0.0.1:2", "127.0.0.1:50002", 4), tcp("127.0.0.1:50002", "127.0.0.1:2", 4),
		tcp("0.0.0.0:3", "0.0.0.0:0", 1), tcp("127.0.0.1:3", "127.0.0.1:50003", 5),
		unix("/used", 2, 10, 0), unix("/used", 0, 11, 12),
		unix("/own", 2, 20, 0), unix("/own", 0, 21, 22), unix("", 0, 22, 21),
		unix("/left", 2, 30, 0), unix("/left", 0, 31, 0),
	} {
		info := make([]byte, socketInfoSize)
		if _, err := binary.Encode(info, binary.LittleEndian, record); err != nil {
			t.Fatal(err)
		}
		if s, ok := decodeSocket(info); ok {
			sockets = append(sockets, s)
		}
	}
	if got, want := inUse(sockets), []Service{{Port: 1}, {Path: "/used"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMacOSPeers(t *testing.T) {
	for _, c := range []struct {
		info unixFDInfo
		size int
		err  error
		want proctable.Peer
	}{
		{unixFDInfo{Kind: 3, State: 0x2, Peer: 9}, 792, nil, proctable.PeerOpen},
		{unixFDInfo{Kind: 3, State: 0x2030}, 792, nil, proctable.PeerClosed},
		{unixFDInfo{Kind: 3, State: 0x2030}, 784, nil, proctable.PeerUnknown},
		{unixFDInfo{Kind: 2, State: 0x2030}, 792, nil, proctable.PeerUnknown},
		{err: syscall.ENOTSOCK, want: proctable.NoPeer},
		{err: syscall.EBADF, want: proctable.NoPeer},
		{err: syscall.EPERM, want: proctable.PeerUnknown},
	} {
		kernel := xnu{func(_, _, _ int, _ uintptr, buf []byte) (int, error) {
			_, err := binary.Encode(buf, binary.LittleEndian, c.info)
			return c.size, cmp.Or(c.err, err)
		}}
		if got := kernel.peerAt(7, 0); got != c.want {
			t.Errorf("kind %d in state %#x, %d bytes and %v: got %d, want %d", c.info.Kind, c.info.State, c.size, c.err, got, c.want)
		}
		if got := kernel.peerID(7, 0); got != c.info.Peer {
			t.Errorf("got the peer %d, want %d", got, c.info.Peer)
		}
	}
}
