package ready

import (
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/printable/redact"
	"github.com/goproctree/go-proctree/internal/stream"
)

const (
	lastBytes = 4 << 10
	tailBytes = 2 * lastBytes // so that a secret at the cut is whole
	lastLines = 20
)

var (
	errPiped    = errors.New("a log: condition cannot see what goes to StdoutPipe, StderrPipe or a terminal; set Stdout or Stderr to a writer instead")
	errNoLine   = errors.New("no line matches")
	errOnlyEcho = errors.New("only the echo of a command matches")
	errHalfLine = errors.New("only a line that has not ended matches")
)

// prompt matches an unfinished line that is as whole as it will get.
var prompt = lazily(`(>|[>:?#$%\])] )$`)

// output is what is known of all that a tree wrote.
type output struct {
	tail stream.Excerpt

	mu      sync.Mutex
	awaited map[*regexp.Regexp]error // why each pattern is still unmet
	tees    []*tee
}

func newOutput() *output {
	return &output{tail: stream.Excerpt{Tail: tailBytes}, awaited: map[*regexp.Regexp]error{}}
}

// await returns the probe of a log: condition. Call it before tap.
//
// Whole lines are matched as they come. The probe looks at unfinished ones, for to do
// that at each write would take quadratic time.
func (o *output) await(pattern *regexp.Regexp) probe {
	o.awaited[pattern] = errNoLine
	return func(context.Context) error {
		o.mu.Lock()
		defer o.mu.Unlock()
		why := o.awaited[pattern]
		for _, t := range o.tees {
			switch line := t.lines.line; {
			case why == nil, len(line) == 0, !pattern.Match(line), t.echoes.mayBe(line):
			case prompt().Match(line), matchesWithMore(pattern, line):
				delete(o.awaited, pattern)
				return nil
			default:
				why = errHalfLine
			}
		}
		return why
	}
}

// matchesWithMore reports whether a match does not rest on the line's ending here, as
// with $ or \b: it holds whether a word goes on or something else follows.
func matchesWithMore(pattern *regexp.Regexp, line []byte) bool {
	return pattern.Match(slices.Concat(line, []byte("x"))) && pattern.Match(slices.Concat(line, []byte(" \x00\n")))
}

// tap puts o in front of the tree's writers.
func (o *output) tap(tree *engine.Tree) {
	tap := stream.Tap{InFront: o.inFront}
	if len(o.awaited) > 0 {
		tap.Refusal = errPiped
	}
	tree.Streams.Taps = append(tree.Streams.Taps, tap)
}

func (o *output) inFront(next io.Writer) io.Writer {
	t := &tee{output: o, next: next}
	t.lines.emit = t.match
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tees = append(o.tees, t)
	return t
}

// last returns the last lines that the tree wrote, without secrets.
func (o *output) last(tree *engine.Tree) string {
	return strings.Join(lastOf(&o.tail, lastLines, tree.Redactor()), "\n")
}

// lastOf returns up to n last lines that are not empty, safe to show.
func lastOf(written *stream.Excerpt, n int, secrets *redact.Redactor) []string {
	_, _, tail := written.Parts()
	var plain []byte
	s := splitter{emit: func(line []byte) { plain = append(append(plain, line...), '\n') }}
	s.write(tail)
	text := secrets.Text(string(plain) + string(s.line))
	lines := strings.FieldsFunc(text[max(len(text)-lastBytes, 0):], func(r rune) bool { return r == '\n' })
	lines = lines[max(len(lines)-n, 0):]
	for i, line := range lines {
		lines[i] = printable.Escape(strings.ReplaceAll(line, "\t", "    "))
	}
	return lines
}

// A tee shows one stream to an output.
type tee struct {
	*output
	next   io.Writer // or nil
	lines  splitter
	echoes echoFilter
}

// Write passes p on first, so that a line has been delivered when its wait ends.
func (t *tee) Write(p []byte) (n int, err error) {
	n = len(p)
	if t.next != nil {
		n, err = t.next.Write(p)
	}
	_, _ = t.tail.Write(p)
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.awaited) > 0 {
		t.lines.write(p)
	}
	return n, err
}

func (t *tee) match(line []byte) {
	echo := t.echoes.next(line)
	for pattern := range t.awaited {
		switch {
		case !pattern.Match(line):
		case echo && !asksForEcho(pattern, line):
			t.awaited[pattern] = errOnlyEcho
		default:
			delete(t.awaited, pattern)
		}
	}
}
