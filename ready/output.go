package ready

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/stream"
)

const (
	maxLine   = 64 << 10 // of a longer line, only the beginning is matched
	lastBytes = 4 << 10
	lastLines = 20
)

// colours matches a terminal's control sequences.
var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`) })

// output is what is known of all that a tree wrote.
type output struct {
	tail    stream.Excerpt
	printed map[*regexp.Regexp]chan struct{} // each is closed at its first match

	mu      sync.Mutex
	awaited map[*regexp.Regexp]bool
}

var (
	errPiped = errors.New("a log: condition cannot see what goes to StdoutPipe, StderrPipe or a terminal; set Stdout or Stderr to a writer instead")
	errLate  = errors.New("a log: condition must be watched from before Start")
)

func newOutput(conditions []Condition) *output {
	o := &output{
		tail:    stream.Excerpt{Tail: 2 * lastBytes}, // so that a secret at the cut is whole
		printed: map[*regexp.Regexp]chan struct{}{},
		awaited: map[*regexp.Regexp]bool{},
	}
	for _, c := range conditions {
		if c.line != nil {
			o.printed[c.line], o.awaited[c.line] = make(chan struct{}), true
		}
	}
	return o
}

// tap puts o in front of the tree's writers.
func (o *output) tap(tree *engine.Tree) {
	tap := stream.Tap{InFront: func(next io.Writer) io.Writer { return &tee{output: o, next: next} }}
	if len(o.printed) > 0 {
		tap.Refusal = errPiped
	}
	tree.Streams.Taps = append(tree.Streams.Taps, tap)
}

// last returns the last lines that the tree wrote, without secrets.
func (o *output) last(tree *engine.Tree) string {
	_, _, tail := o.tail.Parts()
	text := tree.Redactor().Text(string(colours().ReplaceAll(tail, nil)))
	lines := strings.FieldsFunc(text[max(len(text)-lastBytes, 0):], func(r rune) bool { return r == '\n' || r == '\r' })
	lines = lines[max(len(lines)-lastLines, 0):]
	for i, line := range lines {
		lines[i] = printable.Escape(strings.ReplaceAll(line, "\t", "    "))
	}
	return strings.Join(lines, "\n")
}

func (o *output) match(line []byte) {
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = colours().ReplaceAll(line, nil)
	}
	for pattern := range o.awaited {
		if pattern.Match(line) {
			close(o.printed[pattern])
			delete(o.awaited, pattern)
		}
	}
}

// A tee shows one stream to an output.
type tee struct {
	*output
	next io.Writer // or nil
	line []byte    // unfinished
}

// Write passes p on first, so that a line has been delivered when its wait ends.
func (t *tee) Write(p []byte) (n int, err error) {
	n = len(p)
	if t.next != nil {
		n, err = t.next.Write(p)
	}
	_, _ = t.tail.Write(p)
	t.scan(p)
	return n, err
}

func (t *tee) scan(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.awaited) > 0 {
		end := bytes.IndexAny(p, "\r\n")
		if end < 0 {
			t.extend(p)
			return
		}
		t.extend(p[:end])
		t.match(t.line)
		t.line, p = t.line[:0], p[end+1:]
	}
}

func (t *tee) extend(p []byte) { t.line = append(t.line, p[:min(len(p), maxLine-len(t.line))]...) }
