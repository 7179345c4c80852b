// Package mcpstdio runs Model Context Protocol servers over stdio, each as a
// process tree: a server starts with a restricted environment, explains its
// failures, and leaves nothing behind when it is closed or its host dies.
//
// [Start] returns a [Conn], which plugs into either Go SDK with no adapter:
//
//	&mcp.IOTransport{Reader: conn, Writer: conn} // github.com/modelcontextprotocol/go-sdk
//	transport.NewIO(conn, conn, nil)             // github.com/mark3labs/mcp-go
//
// With [OnDemand], a server starts only when a request needs it.
//
// A [Group] starts many servers, restarts those that fail, follows a changing
// configuration, and closes them all under one deadline.
package mcpstdio
