package mcpcheck

import (
	"bytes"
	"strings"
	"sync/atomic"

	"github.com/goproctree/go-proctree/internal/stream"
)

const (
	captureSize = 64 << 10
	strayShown  = 3   // lines
	stderrShown = 12  // lines
	lineShown   = 300 // characters
	nameShown   = 60  // characters, in a table, where every row is padded to the longest
)

// isStackFrame tells the lines that would crowd a crash's reason out of view.
func isStackFrame(line string) bool {
	return strings.HasPrefix(line, " ") && strings.HasPrefix(strings.TrimLeft(line, " "), "at ")
}

// A capture is a writer that counts lines and keeps the end of its input.
type capture struct {
	tail  stream.Excerpt
	lines atomic.Int64
}

func newCapture() *capture { return &capture{tail: stream.Excerpt{Tail: captureSize}} }

func (c *capture) Write(p []byte) (int, error) {
	c.lines.Add(int64(bytes.Count(p, []byte("\n"))))
	return c.tail.Write(p)
}

// lowercase returns what is kept, for searching.
func (c *capture) lowercase() string {
	_, _, tail := c.tail.Parts()
	return strings.ToLower(string(tail))
}

// last returns the last n lines that say something, and the count of all lines.
func (c *capture) last(r cleaner, n int) (lines []string, count int) {
	_, omitted, tail := c.tail.Parts()
	clean := r.Text
	if omitted > 0 {
		clean = r.Tail
	}
	for line := range strings.Lines(clean(string(tail))) {
		if line = strings.TrimRight(line, " \n"); line != "" && !isStackFrame(line) {
			lines = append(lines, abridge(line))
		}
	}
	return lines[max(0, len(lines)-n):], int(c.lines.Load())
}

// abridge cuts the middle out of a long line. Redact first: the cut may fall
// inside a value.
func abridge(line string) string { return abridgeTo(line, lineShown) }

func abridgeTo(line string, width int) string {
	runes := []rune(line)
	if len(runes) <= width {
		return line
	}
	return string(runes[:width/2]) + " ... " + string(runes[len(runes)-width/2:])
}
