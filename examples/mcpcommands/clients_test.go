package mcpcommands

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	mcpgoclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	gosdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/goproctree/go-proctree/examples/internal/mcptest"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// A client is one SDK's session. It has asked for changes of the tools and for logs
// of errors. It declines elicitations, samples with test-model, and has one root.
type client struct {
	describe  func() (string, error)            // the handshake and the lists, as JSON
	call      func(tool string) (string, error) // the result, as JSON
	subscribe func() error                      // to mcptest.NoteURI
	close     func() error
}

// What a client hears, besides "log " and a level.
const (
	toolsChanged = "tools changed"
	noteUpdated  = "updated " + mcptest.NoteURI
)

const (
	rootURI      = "file:///test-root"
	acknowledged = "notifications/subscriptions/acknowledged"
)

var hello = map[string]string{"message": "hello"}

type sdk struct {
	name    string
	inGo    bool
	connect func(t *trial, s mcpstdio.Server) client
}

var sdks = []sdk{{"go-sdk", true, connectGoSDK}, {"mcp-go", true, connectMCPGo}}

func jsonOf(values ...any) string {
	text, err := json.Marshal(values)
	if err != nil {
		panic(err)
	}
	return string(text)
}

//nolint:staticcheck // hosts still use logging, sampling and roots
func connectGoSDK(t *trial, server mcpstdio.Server) client {
	c := gosdk.NewClient(&gosdk.Implementation{Name: "test", Version: "1"}, &gosdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *gosdk.ToolListChangedRequest) { t.hear(toolsChanged) },
		ResourceUpdatedHandler: func(_ context.Context, r *gosdk.ResourceUpdatedNotificationRequest) {
			t.hear("updated " + r.Params.URI)
		},
		LoggingMessageHandler: func(_ context.Context, r *gosdk.LoggingMessageRequest) { t.hear("log " + string(r.Params.Level)) },
		ElicitationHandler: func(context.Context, *gosdk.ElicitRequest) (*gosdk.ElicitResult, error) {
			return &gosdk.ElicitResult{Action: "decline"}, nil
		},
		CreateMessageHandler: func(context.Context, *gosdk.CreateMessageRequest) (*gosdk.CreateMessageResult, error) {
			return &gosdk.CreateMessageResult{Model: "test-model", Role: "assistant", Content: &gosdk.TextContent{Text: "Hi"}}, nil
		},
	})
	c.AddRoots(&gosdk.Root{URI: rootURI})
	c.AddReceivingMiddleware(func(next gosdk.MethodHandler) gosdk.MethodHandler {
		return func(ctx context.Context, method string, r gosdk.Request) (gosdk.Result, error) {
			if method == acknowledged {
				t.hear(acknowledged)
			}
			return next(ctx, method, r)
		}
	})
	conn := t.start(server)
	s, err := c.Connect(t.ctx, &gosdk.IOTransport{Reader: conn, Writer: conn}, nil)
	t.must(err)
	greeting := s.InitializeResult()
	modern, offers := greeting.ProtocolVersion == mcptest.NewProtocol, greeting.Capabilities
	var meta gosdk.Meta
	if modern {
		t.wantHeard(acknowledged)
		meta = gosdk.Meta{gosdk.MetaKeyLogLevel: "error"}
	} else if offers.Logging != nil {
		t.must(s.SetLoggingLevel(t.ctx, &gosdk.SetLoggingLevelParams{Level: "error"}))
	}
	return client{
		describe: func() (string, error) {
			all, errs := []any{greeting}, []error{}
			add := func(item any, err error) { all, errs = append(all, item), append(errs, err) }
			for tool, err := range s.Tools(t.ctx, nil) {
				add(tool, err)
			}
			if offers.Prompts != nil {
				add(s.ListPrompts(t.ctx, nil))
				add(s.ListResources(t.ctx, nil))
			}
			return jsonOf(all...), errors.Join(errs...)
		},
		call: func(tool string) (string, error) {
			result, err := s.CallTool(t.ctx, &gosdk.CallToolParams{Meta: maps.Clone(meta), Name: tool, Arguments: hello})
			return jsonOf(result), err
		},
		subscribe: func() error {
			err := s.Subscribe(t.ctx, &gosdk.SubscribeParams{URI: mcptest.NoteURI})
			if err == nil && modern {
				t.wantHeard(acknowledged)
			}
			return err
		},
		close: s.Close,
	}
}

//nolint:staticcheck // hosts still use logging, sampling and roots
func connectMCPGo(t *trial, server mcpstdio.Server) client {
	conn := t.start(server)
	c := mcpgoclient.NewClient(transport.NewIO(conn, conn, nil), mcpgoclient.WithDiscoverTimeout(witness.Patience),
		mcpgoclient.WithElicitationHandler(mcpgoUser{}), mcpgoclient.WithSamplingHandler(mcpgoUser{}), mcpgoclient.WithRootsHandler(mcpgoUser{}))
	c.OnNotification(func(n mcpgo.JSONRPCNotification) {
		switch fields := n.Params.AdditionalFields; n.Method {
		case mcpgo.MethodNotificationToolsListChanged:
			t.hear(toolsChanged)
		case mcpgo.MethodNotificationResourceUpdated:
			t.hear(fmt.Sprint("updated ", fields["uri"]))
		case "notifications/message":
			t.hear(fmt.Sprint("log ", fields["level"]))
		default:
			t.hear(n.Method)
		}
	})
	t.must(c.Start(t.ctx))
	greeting, err := c.Initialize(t.ctx, mcpgo.InitializeRequest{Params: mcpgo.InitializeParams{ClientInfo: mcpgo.Implementation{Name: "test", Version: "1"}}})
	t.must(err)
	// listen replaces any earlier stream, and adds the resources that were subscribed to.
	listen := func() {
		if greeting.ProtocolVersion == mcptest.NewProtocol {
			go c.Listen(t.ctx, mcpgo.SubscriptionFilter{ToolsListChanged: true}) //nolint:errcheck // a failure shows as silence
			t.wantHeard(acknowledged)
		}
	}
	listen()
	if greeting.Capabilities.Logging != nil {
		t.must(c.SetLevel(t.ctx, mcpgo.SetLevelRequest{Params: mcpgo.SetLevelParams{Level: "error"}}))
	}
	return client{
		describe: func() (string, error) {
			tools, err := c.ListTools(t.ctx, mcpgo.ListToolsRequest{})
			if err != nil || greeting.Capabilities.Prompts == nil {
				return jsonOf(greeting, tools), err
			}
			prompts, promptsErr := c.ListPrompts(t.ctx, mcpgo.ListPromptsRequest{})
			resources, resourcesErr := c.ListResources(t.ctx, mcpgo.ListResourcesRequest{})
			return jsonOf(greeting, tools, prompts, resources), errors.Join(promptsErr, resourcesErr)
		},
		call: func(tool string) (string, error) {
			result, err := c.CallTool(t.ctx, mcpgo.CallToolRequest{Params: mcpgo.CallToolParams{Name: tool, Arguments: hello}})
			return jsonOf(result), err
		},
		subscribe: func() error {
			defer listen()
			return c.Subscribe(t.ctx, mcpgo.SubscribeRequest{Params: mcpgo.SubscribeParams{URI: mcptest.NoteURI}})
		},
		close: c.Close,
	}
}

type mcpgoUser struct{}

func (mcpgoUser) Elicit(context.Context, mcpgo.ElicitationRequest) (*mcpgo.ElicitationResult, error) {
	return &mcpgo.ElicitationResult{ElicitationResponse: mcpgo.ElicitationResponse{Action: "decline"}}, nil
}

//nolint:staticcheck // hosts still use it
func (mcpgoUser) CreateMessage(context.Context, mcpgo.CreateMessageRequest) (*mcpgo.CreateMessageResult, error) {
	return &mcpgo.CreateMessageResult{Model: "test-model", SamplingMessage: mcpgo.SamplingMessage{Role: "assistant", Content: mcpgo.NewTextContent("Hi")}}, nil
}

//nolint:staticcheck // hosts still use it
func (mcpgoUser) ListRoots(context.Context, mcpgo.ListRootsRequest) (*mcpgo.ListRootsResult, error) {
	return &mcpgo.ListRootsResult{Roots: []mcpgo.Root{{URI: rootURI}}}, nil
}
