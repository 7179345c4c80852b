//go:build linux || darwin || windows

package kill_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/ports"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var lastPort = 10000 + rand.IntN(20000)

// ownPort returns a free port that the system gives to nobody unasked, so that no stranger
// has it when it is freed. It is not for parallel tests.
func ownPort(t *testing.T) string {
	for range 100 {
		lastPort++
		if !ports.Taken(uint16(lastPort)) {
			return strconv.Itoa(lastPort)
		}
	}
	t.Fatal("no port is free")
	return ""
}

func markOf(network, address string) string {
	return network + "-" + address[strings.LastIndex(address, ":")+1:]
}

// server is a role. It binds an address, or dials it, and leaves a mark. A second one starts slowly.
func server(args []string) {
	board, network, address := fixture.Board{Dir: args[0]}, args[1], args[2]
	if len(board.Marks(markOf(network, address))) > 0 && board.Post("again") == nil {
		time.Sleep(time.Second)
	}
	var socket io.Closer
	var err error
	switch network {
	case "tcp":
		socket, err = net.Listen("tcp", address)
	case "dial-tcp":
		socket, err = net.Dial("tcp", address)
	default: // package net cannot make a UDP socket under Wine
		fd, _ := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM, 0) // the next call fails too
		addr, call := netip.MustParseAddrPort(address), syscall.Bind
		if network == "dial-udp" {
			call = syscall.Connect
		}
		err = call(fd, &syscall.SockaddrInet4{Port: int(addr.Port()), Addr: addr.Addr().As4()})
	}
	if err == nil && board.Post(markOf(network, address)) == nil {
		time.Sleep(fixture.Lifetime)
	}
	runtime.KeepAlive(socket)
}

func init() { cmdtest.Roles["serve"] = server }

func serve(t *testing.T, board fixture.Board, network, address string) witness.Process {
	cmd := exec.Command(fixture.Path(), "serve", board.Dir, network, address)
	must(t, cmd.Start())
	go cmd.Wait() //nolint:errcheck // the board is swept
	return board.Await(t, markOf(network, address))
}

func TestSeveralPorts(t *testing.T) {
	board, bystanders := fixture.NewBoard(t), fixture.NewBoard(t)
	tcp, udp, both, free := ownPort(t), ownPort(t), ownPort(t), ownPort(t)
	serve(t, board, "tcp", "127.0.0.1:"+tcp)
	serve(t, board, "udp", "127.0.0.1:"+udp)
	serve(t, board, "tcp", "127.0.0.1:"+both)
	serve(t, board, "udp", "127.0.0.1:"+both)
	serve(t, bystanders, "dial-tcp", "127.0.0.1:"+tcp)
	serve(t, bystanders, "dial-udp", "127.0.0.1:"+udp)
	alreadyFree := func(port string) string { return "port " + port + " is already free\n" }

	got := cmdtest.Run(t, "kill", "--dry-run", "--port", free, "--port="+tcp, udp+","+both)
	got.Expect(t, 0, `^.*more than a server:\n.* are unrelated programs\n$`)
	wantListed(t, got.Stdout, "would end", board.Processes()...)
	witness.Alive(t, board.Processes()...)

	got = cmdtest.Run(t, "kill", "--port", free, tcp, udp)
	if got.Expect(t, 0, "^$"); !strings.HasSuffix(got.Stdout, "\n"+alreadyFree(free)) {
		t.Errorf("got:\n%s", got.Stdout)
	}
	got = cmdtest.Run(t, "kill", "--yes", "--port", tcp, udp, both)
	if got.Expect(t, 0, "^$"); !strings.HasSuffix(got.Stdout, alreadyFree(tcp)+alreadyFree(udp)) {
		t.Errorf("got:\n%s", got.Stdout)
	}
	board.Gone(t)
	witness.Alive(t, bystanders.Processes()...)
}

func TestAClientsOwnPort(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux keeps a TCP client's port from a server")
	}
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer server.Close()
	for _, network := range []string{"tcp", "udp"} {
		client, err := net.Dial(network, server.Addr().String())
		must(t, err)
		defer client.Close()
		_, port, _ := net.SplitHostPort(client.LocalAddr().String())
		// A dry run, since a stranger may have the same number for another protocol.
		cmdtest.Run(t, "kill", "--dry-run", "--port", port).Expect(t, cmdline.ExitFailure, fmt.Sprintf("^proctree: port %s is one end of a connection", port))
	}
}
