package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// statelessVersion has no initialize: each request describes the client.
const statelessVersion = "2026-07-28"

// sessionVersions begin with initialize. The newest is first.
var sessionVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// maxPatience bounds the wait for an answer that a server need not give.
const maxPatience = 2 * time.Second

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type meta struct {
	ProtocolVersion string         `json:"io.modelcontextprotocol/protocolVersion"`
	ClientInfo      implementation `json:"io.modelcontextprotocol/clientInfo"`
	Capabilities    struct{}       `json:"io.modelcontextprotocol/clientCapabilities"`
}

// params holds the parameters of every request that the client makes.
type params struct {
	Meta            *meta           `json:"_meta,omitempty"`
	ProtocolVersion string          `json:"protocolVersion,omitempty"`
	ClientInfo      *implementation `json:"clientInfo,omitempty"`
	Capabilities    *struct{}       `json:"capabilities,omitempty"`
	Cursor          string          `json:"cursor,omitempty"`
}

// A greeting is the result of server/discover or of initialize.
type greeting struct {
	SupportedVersions []string `json:"supportedVersions"`
	ProtocolVersion   string   `json:"protocolVersion"`
	Capabilities      struct {
		Tools json.RawMessage `json:"tools"`
	} `json:"capabilities"`
}

// Handshake probes with server/discover, falls back to initialize after a
// refusal or a short silence, and returns the protocol version agreed.
//
// Some older servers exit on the probe. After [ErrEnded], start the server
// again and call [Client.Initialize].
func (c *Client) Handshake(ctx context.Context) (version string, err error) {
	m := &meta{ProtocolVersion: statelessVersion, ClientInfo: c.self}
	probe := c.request(ctx, "server/discover", params{Meta: m})
	accept := func(answer incoming) bool {
		g, err := decode[greeting](answer)
		if err != nil || !slices.Contains(g.SupportedVersions, statelessVersion) {
			return false
		}
		c.meta, c.hasTools = m, present(g.Capabilities.Tools)
		return true
	}
	awaitProbe := func() (incoming, error) {
		ctx, cancel := withPatience(ctx)
		defer cancel()
		return c.await(ctx, probe)
	}

	answer, err := awaitProbe()
	switch {
	case errors.Is(err, ErrEnded):
		return "", err
	case err == nil && accept(answer):
		return statelessVersion, nil
	case err == nil:
		return c.Initialize(ctx)
	}

	// The server ignores the probe, or is still starting and will answer both.
	initialize := c.requestInitialize(ctx)
	for probing := true; ; {
		answer, err := c.receive(ctx)
		switch id := string(answer.ID); {
		case err != nil:
			return "", err
		case id == probe && accept(answer):
			return statelessVersion, nil
		case id == probe:
			probing = false
		case id == initialize:
			version, err := c.finishInitialize(ctx, answer)
			if err != nil && probing {
				if late, _ := awaitProbe(); accept(late) {
					return statelessVersion, nil
				}
			}
			return version, err
		}
	}
}

// Initialize makes the older handshake alone, and returns the version agreed.
func (c *Client) Initialize(ctx context.Context) (version string, err error) {
	answer, err := c.await(ctx, c.requestInitialize(ctx))
	if err != nil {
		return "", err
	}
	return c.finishInitialize(ctx, answer)
}

func (c *Client) requestInitialize(ctx context.Context) (id string) {
	return c.request(ctx, "initialize",
		params{ProtocolVersion: sessionVersions[0], ClientInfo: &c.self, Capabilities: &struct{}{}})
}

func (c *Client) finishInitialize(ctx context.Context, answer incoming) (version string, err error) {
	g, err := decode[greeting](answer)
	if err != nil {
		return "", err
	}
	if !slices.Contains(sessionVersions, g.ProtocolVersion) && g.ProtocolVersion != statelessVersion {
		return "", fmt.Errorf("unknown protocol version %q", g.ProtocolVersion)
	}
	c.hasTools = present(g.Capabilities.Tools)
	c.send(ctx, outgoing{Method: "notifications/initialized"})
	return g.ProtocolVersion, nil
}

// withPatience leaves at least half of ctx's time for what follows.
func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	patience := maxPatience
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	return context.WithTimeout(ctx, patience)
}
