// Package mcpcommands tests "proctree mcp check", "proctree mcp run" and servers on
// demand against real servers and clients. Those from npm need the build tag peers.
package mcpcommands
