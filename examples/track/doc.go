// Package track has only tested examples: proctree.Track, on commands that creack/pty and the
// official MCP SDK start.
package track
