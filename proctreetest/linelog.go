package proctreetest

import (
	"bytes"
	"fmt"
	"sync"
	"testing"
)

// longestLine is where a line is broken, so that one without end is not hoarded.
const longestLine = 64 << 10

// A lineLog is a writer that gives each line to a test's log. It does not use t.Log, which would
// name this file.
type lineLog struct {
	t       testing.TB
	heading string

	mu      sync.Mutex
	partial []byte
	closed  bool // logging to a test that has ended panics
}

func (l *lineLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for rest := p; len(rest) > 0 && !l.closed; {
		piece := rest[:min(len(rest), longestLine-len(l.partial))]
		end := bytes.IndexByte(piece, '\n')
		if end >= 0 {
			piece = piece[:end+1]
		}
		l.partial, rest = append(l.partial, piece...), rest[len(piece):]
		if end >= 0 || len(l.partial) == longestLine {
			l.flush()
		}
	}
	return len(p), nil
}

// close logs a last line that has no newline, and drops later writes.
func (l *lineLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.partial) > 0 {
		l.flush()
	}
	l.closed = true
}

func (l *lineLog) flush() {
	fmt.Fprintf(l.t.Output(), "%s: %s\n", l.heading, bytes.TrimRight(l.partial, "\r\n"))
	l.partial = l.partial[:0]
}
