package mcpps

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// serve is a role. It listens, connects to itself and to the test, and tells the
// test its address. It greets each client, and closes no connection.
func serve(args []string) {
	time.AfterFunc(fixture.Lifetime, func() { os.Exit(1) })
	network, address, test := args[0], args[1], args[2]
	listener, _ := net.Listen(network, address)
	self, _ := net.Dial(network, listener.Addr().String())
	outgoing, _ := net.Dial(network, test)
	_, _ = io.WriteString(outgoing, listener.Addr().String())
	open := []net.Conn{self, outgoing}
	for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
		_, _ = io.WriteString(client, "hello")
		open = append(open, client)
	}
	runtime.KeepAlive(open)
}

func (s *scene) read(from io.Reader) string {
	buf := make([]byte, 256)
	n, err := from.Read(buf)
	must(s.T, err)
	return string(buf[:n])
}

// servingOrphan starts an orphan with a child in the role serve.
func (s *scene) servingOrphan(network string) (processes []witness.Process, connect func() net.Conn) {
	ours, theirs := "127.0.0.1:0", "127.0.0.1:0"
	if network == "unix" {
		dir, err := os.MkdirTemp("", "") // short enough for a socket's path
		must(s.T, err)
		s.Cleanup(func() { _ = os.RemoveAll(dir) })
		ours, theirs = filepath.Join(dir, "ours"), filepath.Join(dir, "theirs")
	}
	listener, err := net.Listen(network, ours)
	must(s.T, err)
	defer listener.Close()
	s.configure(fixture.Argv(fixture.SpawnProgram(fixture.Path(), "serve", network, theirs, listener.Addr().String()),
		fixture.Spawn(0, s.board.Mark("child"), fixture.Hang()), s.board.Mark("server"), fixture.Hang())...)
	host := s.host()
	processes = s.start(host)
	s.kill(host)
	incoming, err := listener.Accept()
	must(s.T, err)
	s.Cleanup(func() { _ = incoming.Close() })
	address := s.read(incoming)
	return processes, func() net.Conn {
		client, err := net.Dial(network, address)
		must(s.T, err)
		s.Cleanup(func() { _ = client.Close() })
		s.read(client)
		return client
	}
}

func TestAnOrphanWithAClientIsASuspect(t *testing.T) {
	for network, reason := range map[string]string{"tcp": "connected to its port", "unix": "connected to its Unix socket"} {
		t.Run(network, func(t *testing.T) {
			if network == "unix" && runtime.GOOS == "windows" {
				t.Skip("Windows does not list Unix sockets")
			}
			s := newScene(t)
			processes, connect := s.servingOrphan(network)
			s.wantStates(map[int]state{processes[0].Pid: orphan})

			client := connect()
			s.wantStates(map[int]state{processes[0].Pid: suspect})
			if o := s.run("clean", "--yes"); o.Status != 0 || !strings.Contains(o.Stdout, reason) {
				t.Errorf("clean said %+v", o)
			}
			witness.Alive(t, processes...)

			must(t, client.Close())
			s.run("clean", "--yes").Expect(t, 0, "^$")
			witness.Gone(t, processes...)
		})
	}
}
