//go:build linux

package ports

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func FuzzParseRow(f *testing.F) {
	f.Add("0: 0100007F:0BB8 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 4242 1")
	f.Add("sl local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid timeout inode")
	f.Fuzz(func(t *testing.T, row string) {
		if addr, inode, ok := parseRow(row); ok && (!addr.IsValid() || !strings.Contains(row, inode)) {
			t.Errorf("%q gave %v and %q", row, addr, inode)
		}
	})
}

// The kernel may give any bytes, and stop short in the middle of a record.
func FuzzMacOSAnswers(f *testing.F) {
	listening, _ := binary.Append(nil, binary.LittleEndian, socket("[::1]:3000", 2, 1))
	f.Add([]byte{7, 0, 0, 0}, []byte{3, 0, 0, 0, 2, 0, 0, 0}, listening)
	f.Add([]byte{7, 0, 0, 0, 8}, []byte{3, 0, 0, 0, 2}, []byte{})
	f.Fuzz(func(t *testing.T, pids, fds, info []byte) {
		kernel := procInfo(func(call, _, _, _ int, buf []byte) (int, error) {
			answer := map[int][]byte{callListPids: pids, callPidInfo: fds, callFDInfo: info}[call]
			copy(buf, answer)
			return len(answer), nil
		})
		found, err := kernel.on(3000)
		if err != nil || slices.ContainsFunc(found, func(l Listener) bool { return !l.Addr.IsValid() || l.Addr.Port() != 3000 }) {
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
	_                      [3]int32  // type, protocol, family
	_                      [8]int16  // options to error
	_                      uint32    // out-of-band mark
	_                      [2][24]byte
	Kind, _                int32
	ForeignPort, LocalPort [4]byte
	_                      [16]byte // generation, flags, flow
	Version                uint8
	_                      [7]byte // time to live, padding, reserved
	Foreign, Local         [16]byte
	_                      [16]byte // insi_v4, insi_v6
	State                  int32
}

func socket(text string, kind, state int32) socketFDInfo {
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
	sockets := []socketFDInfo{socket("127.0.0.1:3000", 2, 1), socket("[::1]:3001", 2, 1), socket("127.0.0.1:3000", 2, 4), socket("0.0.0.0:3000", 1, 1)}
	kernel := procInfo(func(call, pid, flavor, arg int, buf []byte) (int, error) {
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
		case call == 3 && flavor == 3 && arg < len(sockets):
			return binary.Encode(buf, binary.LittleEndian, sockets[arg])
		}
		return 0, syscall.EBADF
	})
	want := []Listener{{netip.MustParseAddrPort("127.0.0.1:3000"), server}, {netip.MustParseAddrPort("[::1]:3001"), server}}
	if got, err := kernel.on(3000); err != nil || !slices.Equal(got, want[:1]) {
		t.Errorf("on = %v, %v", got, err)
	}
	if got, err := kernel.of([]int{foreign, gone, server}); !errors.Is(err, os.ErrPermission) || !slices.Equal(got, want) {
		t.Errorf("of = %v, %v", got, err)
	}
}
