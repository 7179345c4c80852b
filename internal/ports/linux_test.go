//go:build linux

package ports

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

// There are more sockets than one read of the kernel's answer has room for.
func TestSocketsThatDoNotListenYet(t *testing.T) {
	var numbers []uint16
	for range 200 {
		fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer syscall.Close(fd)
		if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
			t.Fatal(err)
		}
		addr, _ := syscall.Getsockname(fd)
		numbers = append(numbers, uint16(addr.(*syscall.SockaddrInet4).Port))
	}
	if !Taken(numbers[0]) {
		t.Errorf("port %d is not taken", numbers[0])
	}
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system)
	if _, _ = fmt.Sscanf(string(system.Release[:]), "%d.%d", &major, &minor); major*100+minor < 608 {
		testenv.Need(t, "TCP_BOUND_INACTIVE", syscall.ENOTSUP)
	}
	got, err := Uses(numbers)
	for _, port := range numbers {
		if err != nil || !slices.Contains(got, Use{port, TCP, Bound, os.Getpid()}) {
			t.Fatalf("port %d is not in %v, %v", port, got, err)
		}
	}
}

func FuzzParseRow(f *testing.F) {
	f.Add("0: 0100007F:0BB8 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 4242 1", false)
	f.Add("7: 0100007F:9C40 0100007F:0035 01 00000000:00000000 00:00000000 00000000 0 0 4242 2", true)
	f.Add("sl local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid timeout inode", false)
	f.Fuzz(func(t *testing.T, line string, udp bool) {
		if r, ok := parseRow(line, udp); ok && (!r.local.addr.IsValid() || !strings.Contains(line, fmt.Sprint(r.inode)) || udp && r.state == listening) {
			t.Errorf("%q gave %v", line, r)
		}
	})
}

func FuzzDecodeBound(f *testing.F) {
	f.Add(slices.Concat([]byte{syscall.AF_INET, 7, 0, 0, 0x0b, 0xb8, 0, 0, 127, 0, 0, 1}, make([]byte, 56), []byte{1, 0, 0, 1}))
	f.Add([]byte{syscall.AF_INET6, 7})
	f.Fuzz(func(t *testing.T, reply []byte) {
		if r, ok := decodeBound(reply); ok && (!r.local.addr.IsValid() || r.inode == 0) {
			t.Errorf("%x gave %v", reply, r)
		}
	})
}
