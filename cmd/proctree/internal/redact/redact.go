// Package redact makes what another program said fit to show: without control
// characters, and with ${NAME} in place of the values of its variables.
package redact

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A short value, such as "1" or "info", turns up inside other words by chance.
// Below these lengths it is hidden only where it stands alone.
const (
	distinctInText = 6
	distinctInName = 8
)

// keptEnd is how much Line reads at each end of a huge text.
const keptEnd = 32 << 10

// escapeSequence matches a terminal's CSI and OSC sequences.
var escapeSequence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\x1b(\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b\n]*(\a|\x1b\\\\))")
})

// A Redactor hides the values that it was given. The zero value has none.
type Redactor struct {
	names   map[string]string // the variable, for each spelling of a value
	longest int
}

// Add hides value: as it is, quoted, URL-encoded, line by line, and the
// password alone if it is a URL.
func (r *Redactor) Add(name, value string) {
	goQuoted := strconv.Quote(value)
	jsonQuoted, _ := json.Marshal(value) // a string always marshals
	spellings := []string{value, goQuoted[1 : len(goQuoted)-1], string(jsonQuoted[1 : len(jsonQuoted)-1]), url.QueryEscape(value)}
	for line := range strings.Lines(value) {
		if len(strings.TrimSpace(line)) >= distinctInText {
			spellings = append(spellings, line)
		}
	}
	if u, err := url.Parse(value); err == nil {
		password, _ := u.User.Password()
		spellings = append(spellings, password)
	}
	if r.names == nil {
		r.names = map[string]string{}
	}
	for _, s := range spellings {
		if s = strings.TrimSpace(Strip(s)); s != "" {
			r.names[s] = cmp.Or(r.names[s], Strip(name))
			r.longest = max(r.longest, len(s))
		}
	}
}

// Text cleans text, and keeps its line breaks.
func (r *Redactor) Text(text string) string { return r.hide(Strip(text), 0, 0, inText) }

// Tail is Text for text whose beginning was cut off, perhaps inside a value. It
// drops as much more as could be the rest of one.
func (r *Redactor) Tail(text string) string { return r.hide(Strip(text), r.longest, 0, inText) }

// Line cleans text, and puts it on one line. Of a huge text it keeps the ends.
func (r *Redactor) Line(text string) string {
	if len(text) <= 2*keptEnd {
		return oneLine(r.Text(text))
	}
	head := r.hide(Strip(text[:keptEnd]), 0, r.longest, inText)
	return oneLine(head + " ... " + r.Tail(text[len(text)-keptEnd:]))
}

// Name is Line for an identifier, which a chance likeness should not spoil:
// "search_docs" stays, though a variable be "search".
func (r *Redactor) Name(name string) string {
	if len(name) > 2*keptEnd {
		return r.Line(name)
	}
	return oneLine(r.hide(Strip(name), 0, 0, func(text string, start, end int) bool {
		return end-start >= distinctInName || end-start == len(text)
	}))
}

func inText(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	inWord := func(r rune) bool { return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	return end-start >= distinctInText || !inWord(before) && !inWord(after)
}

// hide returns text without the occurrences that count, and without so many
// bytes of its head and its tail. It finds them all first, since values may
// overlap.
func (r *Redactor) hide(text string, head, tail int, counts func(text string, start, end int) bool) string {
	type span struct {
		start, end int
		name       string
	}
	var spans []span
	for value, name := range r.names {
		first := len(spans)
		for start := 0; ; start++ {
			i := strings.Index(text[start:], value)
			if i < 0 {
				break
			}
			start += i
			switch end, last := start+len(value), len(spans)-1; {
			case !counts(text, start, end):
			case last >= first && start < spans[last].end: // it overlaps itself
				spans[last].end = end
			default:
				spans = append(spans, span{start, end, name})
			}
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })

	var out strings.Builder
	done, limit := min(head, len(text)), len(text)-tail
	for _, s := range spans {
		if s.end > done && s.start < limit {
			out.WriteString(text[done:max(done, s.start)] + "${" + s.name + "}")
			done = s.end
		}
	}
	return strings.ToValidUTF8(out.String()+text[done:max(done, limit)], "")
}

// Strip removes escape sequences and every character that could steer a
// terminal or reorder text, but for newlines. A tab becomes a space.
func Strip(text string) string {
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
