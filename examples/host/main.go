// Host is a small MCP host. It keeps the servers of a configuration file running
// and logs each one's tools. SIGHUP reloads the file, and Ctrl-C ends them all.
//
//	go run ./host host/servers.json
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/goproctree/go-proctree/mcpconfig"
	"github.com/goproctree/go-proctree/mcpstdio"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: host CONFIGURATION-FILE")
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGTERM, os.Interrupt)

	var group mcpstdio.Group
	for reload := true; reload; reload = <-signals == syscall.SIGHUP {
		if err := load(&group, os.Args[1]); err != nil {
			log.Print(err)
		}
		for name, s := range group.Status() {
			log.Printf("%s: %s, %d restarts, last error: %v", name, s.State, s.Restarts, s.Err)
		}
	}
	if err := group.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// load makes the group match the file. An unreadable file changes nothing.
func load(group *mcpstdio.Group, path string) error {
	entries, err := mcpconfig.Load(path, mcpconfig.Options{})
	if err != nil {
		return err
	}
	servers := map[string]mcpstdio.Server{}
	for _, entry := range entries {
		if err = errors.Join(err, entry.Err); entry.Err == nil && entry.Skipped == "" {
			servers[entry.Name] = entry.Server
		}
	}
	return errors.Join(err, group.Apply(context.Background(), servers, mcpstdio.Restart{}, use))
}

// use works with one run of a server. When it returns, the server is restarted.
func use(ctx context.Context, name string, conn *mcpstdio.Conn) (err error) {
	defer func() { log.Printf("%s: ended: %v", name, err) }()
	starting, cancel := context.WithTimeout(ctx, time.Minute) // npx may have to download it
	defer cancel()
	client := mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1.0.0"}, nil)
	session, err := client.Connect(starting, &mcp.IOTransport{Reader: conn, Writer: conn}, nil)
	if err != nil {
		return err
	}
	var tools []string
	for tool, err := range session.Tools(starting, nil) {
		if err != nil {
			return err
		}
		tools = append(tools, tool.Name)
	}
	log.Printf("%s: ready: pid=%d tools=%q", name, conn.Cmd().Pid(), tools)
	return session.Wait() // a real host offers the tools to its model until then
}
