// Package printable makes other programs' text safe to show: it steers no
// terminal, and gives away no secret.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goproctree/go-proctree/internal/printable/redact"
)

// Escape returns s without its secrets, and with control characters, invisible
// characters and invalid bytes written as Go escapes.
func Escape(s string) string { return escape(redact.Text(s)) }

// Name is Escape for the name of a process that has these arguments.
func Name(name string, args []string) string { return escape(redact.New().ProcessName(name, args)) }

func escape(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(s[:size])
		} else {
			quoted := strconv.Quote(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return b.String()
}

// Command joins args into one line for people to read, without secrets. It quotes
// those that are empty or hold a space or a quotation mark, and is no input for a shell.
func Command(args []string) string {
	words := make([]string, len(args))
	for i, arg := range redact.New().Args(args) {
		if arg == "" || strings.ContainsAny(arg, ` "`) {
			words[i] = strconv.QuoteToGraphic(arg)
		} else {
			words[i] = escape(arg)
		}
	}
	return strings.Join(words, " ")
}
