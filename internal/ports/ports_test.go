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
			socket.Close()
			if got, err := On(want.Addr.Port()); err != nil || slices.Contains(got, want) {
				t.Errorf("after Close, On = %v, %v", got, err)
			}
		})
	}
}
