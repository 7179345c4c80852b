//go:build linux || darwin || windows

package ports

import (
	"net"
	"os"
	"slices"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

func TestOwnListeners(t *testing.T) {
	for network, addr := range map[string]string{"tcp4": "127.0.0.1:0", "tcp6": "[::1]:0"} {
		t.Run(network, func(t *testing.T) {
			socket, err := net.Listen(network, addr)
			testenv.Need(t, network, err)
			defer socket.Close()
			want := Listener{socket.Addr().(*net.TCPAddr).AddrPort(), os.Getpid()}
			client, err := net.Dial(network, want.Addr.String())
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()

			if got, err := On(want.Addr.Port()); err != nil || !slices.Contains(got, want) {
				t.Errorf("On = %v, %v; want %v", got, err, want)
			}
			if got, err := Of([]int{want.Pid, 1 << 30}); err != nil || !slices.Equal(got, []Listener{want}) {
				t.Errorf("Of = %v, %v; want only %v", got, err, want)
			}
			if !Taken(want.Addr.Port()) {
				t.Error("the port is not taken")
			}
			socket.Close()
			if got, err := On(want.Addr.Port()); err != nil || slices.Contains(got, want) {
				t.Errorf("after Close, On = %v, %v", got, err)
			}
		})
	}
}

func TestOwnUDPPorts(t *testing.T) {
	for network, addr := range map[string]string{"udp4": "127.0.0.1:0", "udp6": "[::1]:0"} {
		t.Run(network, func(t *testing.T) {
			socket, err := net.ListenPacket(network, addr)
			testenv.Need(t, network, err)
			defer socket.Close()
			want := Use{socket.LocalAddr().(*net.UDPAddr).AddrPort().Port(), UDP, Bound, os.Getpid()}
			if got, err := Uses([]uint16{want.Port}); err != nil || !slices.Contains(got, want) {
				t.Errorf("Uses = %v, %v; want %v", got, err, want)
			}
			if got, err := HeldBy([]int{want.Pid}); err != nil || !slices.Equal(got, []Use{want}) {
				t.Errorf("HeldBy = %v, %v; want only %v", got, err, want)
			}
			if got, err := Of([]int{want.Pid}); err != nil || len(got) > 0 {
				t.Errorf("Of = %v, %v; want none", got, err)
			}
		})
	}
}
