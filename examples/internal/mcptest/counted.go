package mcptest

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// The two generations of the protocol.
const (
	NewProtocol = "2026-07-28"
	OldProtocol = "2025-11-25"
)

// NoteURI is the resource that the counted server's echo says it has updated.
const NoteURI = "test://note"

const countedArg = "counted-server"

// Counted returns a server that marks "start" on board. It then serves the protocol
// version that args names, or else runs args as a command. TestMain must call [Main].
func Counted(board fixture.Board, args ...string) mcpstdio.Server {
	return mcpstdio.Server{Command: fixture.Path(), Args: append([]string{countedArg, board.Dir}, args...)}
}

// Main is [fixture.Main], and does not return in a [Counted] server either.
func Main() {
	fixture.Main()
	if len(os.Args) > 3 && os.Args[1] == countedArg {
		serveCounted(fixture.Board{Dir: os.Args[2]}, os.Args[3:])
		syscall.Exit(0) // under the race detector os.Exit sleeps for a second
	}
}

func serveCounted(board fixture.Board, args []string) {
	time.AfterFunc(fixture.Lifetime, func() { syscall.Exit(fixture.ExitExpired) })
	if err := board.Post("start"); err != nil {
		log.Fatal(err)
	}
	if args[0] == NewProtocol || args[0] == OldProtocol {
		_ = newServer(board, args[0]).Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
}

// newServer has the tool "added" if board has a mark of that name. The older server
// does not know server/discover, and the newer one takes both protocols.
//
//nolint:staticcheck // hosts still use logging, sampling and roots
func newServer(board fixture.Board, version string) *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "counted", Version: "1"}, &mcp.ServerOptions{
		Instructions:       "Call <echo> first.",
		PageSize:           2,
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	s.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
			if version == OldProtocol && method == "server/discover" {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "no such method"}
			}
			return next(ctx, method, r)
		}
	})
	s.AddResource(&mcp.Resource{Name: "note", URI: NoteURI}, nil)
	s.AddPrompt(&mcp.Prompt{Name: "greet"}, nil)
	tool := func(name string, handler mcp.ToolHandler) {
		s.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, handler)
	}
	if len(board.Marks("added")) > 0 {
		tool("added", nil)
	}
	tool("echo", func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		_ = s.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: NoteURI})
		for _, level := range []mcp.LoggingLevel{"info", "error"} {
			_ = r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: level, Data: "echoing"})
		}
		return textResult("Echo: hello"), nil
	})
	tool("crash", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		_ = board.Post("crash")
		fmt.Fprintln(os.Stderr, "out of cheese")
		syscall.Exit(5)
		return nil, nil
	})
	// On the older protocol, the SDK makes these into requests of the server's.
	tool("ask", func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if len(r.Params.InputResponses) > 0 {
			inputs, err := json.Marshal(r.Params.InputResponses)
			return textResult(string(inputs)), err
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{
			"user":  &mcp.ElicitParams{Message: "Go on?", RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{}}},
			"model": &mcp.CreateMessageParams{MaxTokens: 1, Messages: []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: "Hi"}}}},
			"roots": &mcp.ListRootsParams{},
		}}, nil
	})
	return s
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
