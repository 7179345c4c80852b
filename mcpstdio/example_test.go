package mcpstdio_test

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/mcpstdio"
	"github.com/goproctree/go-proctree/proctree"
)

// These stand in for a command such as npx and its arguments.
var (
	command    = fixture.Path()
	echoArgs   = fixture.Args(fixture.Print("Echo server ready\n"), fixture.Cat())
	brokenArgs = fixture.Args(fixture.PrintErr("API_KEY is not set"), fixture.Exit(3))
)

func ExampleStart() {
	conn, err := mcpstdio.Start(context.Background(), mcpstdio.Server{Command: command, Args: echoArgs})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer conn.Close()

	// Usually an SDK does this. The server's banner goes to stderr.
	fmt.Fprintln(conn, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	fmt.Println(bufio.NewReader(conn).ReadString('\n'))
	// Output:
	// {"jsonrpc":"2.0","id":1,"method":"tools/list"}
	//  <nil>
}

func ExampleOnDemand() {
	server := mcpstdio.Server{Command: command, Args: echoArgs}
	server.OnDemand = &mcpstdio.OnDemand{Idle: 30 * time.Minute}
	conn, err := mcpstdio.Start(context.Background(), server)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer conn.Close()

	fmt.Fprintln(conn, `{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	answer, _ := bufio.NewReader(conn).ReadString('\n')
	fmt.Print(answer, "started: ", conn.Cmd().Pid() != 0)
	// Output:
	// {"jsonrpc":"2.0","id":1,"result":{}}
	// started: false
}

func ExampleConn_Err() {
	conn, err := mcpstdio.Start(context.Background(), mcpstdio.Server{Command: command, Args: brokenArgs, Stderr: io.Discard})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer conn.Close()

	<-conn.Cmd().Done()
	if exit, ok := errors.AsType[*proctree.ExitError](conn.Err()); ok {
		fmt.Printf("status %d: %s\n", exit.ExitCode(), exit.Stderr)
	}
	// Output: status 3: API_KEY is not set
}

func ExampleServer_Withheld() {
	server := mcpstdio.Server{
		Command: "npx",
		Args:    []string{"-y", "@modelcontextprotocol/server-everything"},
		Env:     map[string]string{"LOG_LEVEL": "debug"},
		Inherit: slices.Concat(mcpstdio.ProxyNames(), []string{"GITHUB_TOKEN", "AWS_*"}),
	}
	fmt.Println("not passed on:", server.Withheld())
}

func ExampleLoginPath() {
	server := mcpstdio.Server{Command: "uvx", Args: []string{"mcp-server-time"}}
	if path, err := mcpstdio.LoginPath(context.Background()); err == nil {
		if server.Env == nil {
			server.Env = map[string]string{}
		}
		server.Env["PATH"] = cmp.Or(server.Env["PATH"], path)
	}
}

func ExampleGroup() {
	var group mcpstdio.Group
	conns, err := group.StartAll(context.Background(), map[string]mcpstdio.Server{
		"first":  {Command: command, Args: echoArgs},
		"second": {Command: command, Args: echoArgs},
	})
	fmt.Println(len(conns), "started:", err)

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	fmt.Println("shut down:", group.Shutdown(ctx))
	// Output:
	// 2 started: <nil>
	// shut down: <nil>
}

func ExampleGroup_Supervise() {
	ctx, server := context.Background(), mcpstdio.Server{Command: command, Args: brokenArgs, Stderr: io.Discard}

	var group mcpstdio.Group
	restart := mcpstdio.Restart{Limit: 2, Delay: 10 * time.Millisecond}
	err := group.Supervise(ctx, "search", server, restart, func(ctx context.Context, _ *mcpstdio.Conn) error {
		fmt.Println("a new connection") // make the handshake, and offer its tools
		<-ctx.Done()                    // context.Cause(ctx) says why it ended
		return nil
	})
	fmt.Println("gave up:", err != nil)
	// Output:
	// a new connection
	// a new connection
	// a new connection
	// gave up: true
}

func ExampleRetry() {
	ctx, server := context.Background(), mcpstdio.Server{Command: command, Args: echoArgs, Stderr: io.Discard}
	handshake := func(context.Context, *mcpstdio.Conn) error { return errors.New("no answer") }

	var group mcpstdio.Group
	restart := mcpstdio.Restart{Limit: 2, Delay: 10 * time.Millisecond}
	err := group.Supervise(ctx, "search", server, restart, func(ctx context.Context, conn *mcpstdio.Conn) error {
		if err := handshake(ctx, conn); err != nil {
			return mcpstdio.Retry(err)
		}
		<-ctx.Done() // offer the server's tools until then
		return mcpstdio.Retry(context.Cause(ctx))
	})
	fmt.Println(err)
	// Output: no answer (gave up after 2 restarts)
}
