package mcpcheck

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/goproctree/go-proctree/internal/printable/redact"
)

// keptEnd is how much Line reads at each end of a huge text.
const keptEnd = 32 << 10

// escapeSequence matches a terminal's CSI and OSC sequences.
var escapeSequence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\x1b(\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b\n]*(\a|\x1b\\\\))")
})

// A cleaner makes what a server said fit to show. Control characters go first,
// since one may lie inside a secret.
type cleaner struct{ secrets *redact.Redactor }

// Add hides the value of a variable.
func (c cleaner) Add(name, value string) {
	c.secrets.Add(strip(name), value)
	c.secrets.Add(strip(name), strip(value))
}

// Text cleans text, and keeps its line breaks.
func (c cleaner) Text(text string) string { return c.secrets.Text(strip(text)) }

// Tail is Text for text whose beginning was cut off.
func (c cleaner) Tail(text string) string {
	return strings.ToValidUTF8(c.secrets.Tail(strip(text)), "")
}

// Line cleans text, and puts it on one line. Of a huge text it keeps the ends.
func (c cleaner) Line(text string) string {
	if len(text) <= 2*keptEnd {
		return oneLine(c.Text(text))
	}
	head := strings.ToValidUTF8(c.secrets.Head(strip(text[:keptEnd])), "")
	return oneLine(head + " ... " + c.Tail(text[len(text)-keptEnd:]))
}

// Name is Line for an identifier.
func (c cleaner) Name(name string) string {
	if len(name) > 2*keptEnd {
		return c.Line(name)
	}
	return oneLine(c.secrets.Name(strip(name)))
}

// strip removes escape sequences and every character that could steer a
// terminal or reorder text, but for newlines. A tab becomes a space.
func strip(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp):
			return -1
		}
		return r
	}, escapeSequence().ReplaceAllString(text, ""))
}

func oneLine(text string) string { return strings.ReplaceAll(text, "\n", " ") }
