// Package redact hides secrets in command lines and other text. A variable's value
// becomes ${NAME}, and what is known for a secret by its place or shape becomes ***.
//
// Redact before you shorten: a secret that has been cut is not recognised.
package redact

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
)

const mask = "***"

// A Redactor hides what looks like a secret, and the values that it was given.
// The zero value was given none.
type Redactor struct {
	labels  map[string]string // what stands for each spelling of a value
	longest int
}

// New returns a Redactor that knows the secrets in this process's environment.
func New() *Redactor {
	env, known := os.Environ(), lastSearched.Load()
	if known == nil || !slices.Equal(env, known.env) {
		known = &searched{env: env}
		known.AddSecrets(nil, env)
		lastSearched.Store(known)
	}
	return &Redactor{maps.Clone(known.labels), known.longest}
}

// ForCommand is [New], and also knows the secrets that a command was given.
func ForCommand(args, env []string) *Redactor {
	r := New()
	r.AddSecrets(args, env)
	return r
}

// lastSearched saves a search of the environment for each line of a long list.
var lastSearched atomic.Pointer[searched]

// searched is an environment with its secrets.
type searched struct {
	env []string
	Redactor
}

// Text is short for New().Text(text).
func Text(text string) string { return New().Text(text) }

// Text returns text without its secrets.
func (r *Redactor) Text(text string) string { return r.hide(text, 0, 0, inText) }

// Args returns a copy of a command line without its secrets.
func (r *Redactor) Args(args []string) []string {
	if len(args) == 0 {
		return args
	}
	return strings.Split(r.Text(joinArgs(args)), argEnd)
}

// argEnd parts the words of a command line while it is searched as one text.
const argEnd = "\x00"

func joinArgs(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = strings.ReplaceAll(arg, argEnd, `\x00`)
	}
	return strings.Join(words, argEnd)
}

// ProcessName returns a process's name without secrets. Some, such as npm, are
// named after their command line, which the system cuts short wherever it must.
func (r *Redactor) ProcessName(name string, args []string) string {
	if !strings.HasPrefix(strings.Join(args, " "), name) {
		return r.Name(name)
	}
	hidden := strings.Join(r.Args(args), " ")
	for i := range len(name) {
		if i == len(hidden) || hidden[i] != name[i] {
			return name[:i] + mask
		}
	}
	return name
}

// Name is Text for an identifier, which a chance likeness should not spoil:
// "search_docs" stays, though a variable be "search".
func (r *Redactor) Name(name string) string { return r.hide(name, 0, 0, inName) }

// Head is Text for text whose end was cut off, perhaps inside a secret. It drops
// as much more as could be a part of one.
func (r *Redactor) Head(text string) string { return r.hide(text, 0, r.margin(), inText) }

// Tail is Head for text whose beginning was cut off.
func (r *Redactor) Tail(text string) string { return r.hide(text, r.margin(), 0, inText) }

func (r *Redactor) margin() int {
	const longToken = 2 << 10
	return max(r.longest, longToken)
}

// A span is where a text holds a secret, and what is shown there instead.
type span struct {
	start, end int
	label      string
}

// hide returns text without its secrets, and without so many bytes of its head
// and its tail. It finds them all first, since they may overlap.
func (r *Redactor) hide(text string, head, tail int, counts occurrenceTest) string {
	spans := append(r.findValues(text, counts), findShapes(text)...) // a variable's name says more, so it is first
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })

	var out strings.Builder
	done, limit := min(head, len(text)), len(text)-tail
	for _, s := range spans {
		if s.end > done && s.start < limit {
			out.WriteString(text[done:max(done, s.start)] + s.label)
			done = s.end
		}
	}
	return out.String() + text[done:max(done, limit)]
}

// Error returns err, or if its text has a secret, an error that wraps it and has none.
func Error(err error) error {
	if err == nil {
		return nil
	}
	if text := Text(err.Error()); text != err.Error() {
		return redacted{text, err}
	}
	return err
}

type redacted struct {
	text  string
	cause error
}

func (e redacted) Error() string { return e.text }
func (e redacted) Unwrap() error { return e.cause }
