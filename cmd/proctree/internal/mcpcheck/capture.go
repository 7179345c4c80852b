package mcpcheck

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/redact"
)

const (
	captureSize = 64 << 10
	strayShown  = 3   // lines
	stderrShown = 12  // lines
	lineShown   = 300 // characters
)

// stackFrame matches the lines that would crowd a crash's reason out of view.
var stackFrame = regexp.MustCompile(`^ +at `)

// A capture is a writer that counts lines and keeps the end of its input.
type capture struct {
	mu    sync.Mutex
	tail  []byte
	cut   bool
	lines int
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lines += bytes.Count(p, []byte("\n"))
	if c.tail = append(c.tail, p...); len(c.tail) > 2*captureSize {
		c.tail, c.cut = bytes.Clone(c.tail[len(c.tail)-captureSize:]), true
	}
	return len(p), nil
}

// last returns the last n lines that say something, and the count of all lines.
func (c *capture) last(r *redact.Redactor, n int) (lines []string, count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	clean := r.Text
	if c.cut {
		clean = r.Tail
	}
	for line := range strings.Lines(clean(string(c.tail))) {
		if line = strings.TrimRight(line, " \n"); line != "" && !stackFrame.MatchString(line) {
			lines = append(lines, abridge(line))
		}
	}
	return lines[max(0, len(lines)-n):], c.lines
}

// abridge cuts the middle out of a long line. Redact first: the cut may fall
// inside a value.
func abridge(line string) string {
	runes := []rune(line)
	if len(runes) <= lineShown {
		return line
	}
	return string(runes[:lineShown/2]) + " ... " + string(runes[len(runes)-lineShown/2:])
}
