package track_test

import (
	"context"
	"errors"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/goproctree/go-proctree/examples/internal/mcptest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

// listTools uses the SDK's own transport, whose Close ends only the command itself.
func listTools(ctx context.Context, cmd *exec.Cmd) (tools *mcp.ListToolsResult, err error) {
	tree, err := proctree.Track(cmd, proctree.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, tree.Stop(ctx)) }()

	client := mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1.0.0"}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.ListTools(ctx, nil)
}

func TestCommandTransport(t *testing.T) {
	server, board := mcptest.Build(t, "gosdk-server"), fixture.NewBoard(t)
	tools, err := listTools(t.Context(), fixture.Command(
		fixture.Daemon(fixture.NoStdio, board.Mark("daemon"), fixture.Hang()), board.After("daemon"),
		fixture.SpawnProgram(server), fixture.WaitChildren()))
	if err != nil || len(tools.Tools) != 1 || tools.Tools[0].Name != "echo" {
		t.Errorf("got %v, %v", tools, err)
	}
	board.Await(t, "daemon")
	board.Gone(t)
}
