package redact

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/goproctree/go-proctree/internal/environ"
)

// A short value, such as "1" or "info", turns up inside other words by chance.
// Below these lengths it is hidden only where it stands alone.
const (
	distinctInText = 6
	distinctInName = 8
)

// Add hides a variable's value: as it is, quoted, URL-encoded and line by line,
// and alone any secret that it holds, such as a URL's password.
func (r *Redactor) Add(name, value string) {
	r.add(value, variable(name))
	for line := range strings.Lines(value) {
		if len(strings.TrimSpace(line)) >= distinctInText {
			r.add(line, variable(name))
		}
	}
	for _, s := range findShapes(value) {
		r.add(value[s.start:s.end], variable(name))
	}
}

// AddSecrets hides the secrets of a program's command line and environment, which
// it may repeat where nothing marks them.
func (r *Redactor) AddSecrets(args, env []string) {
	for _, entry := range env {
		name, value, _ := environ.Split(entry)
		if isSecretName(name) && name != "PWD" && isDistinct(value) {
			r.Add(name, value)
		} else if strings.Contains(value, "://") {
			r.addFound(value, variable(name))
		}
	}
	r.addFound(joinArgs(args), mask)
}

func variable(name string) string { return "${" + name + "}" }

// addFound hides the secrets of text wherever else they turn up.
func (r *Redactor) addFound(text, label string) {
	for _, s := range findShapes(text) {
		if value := text[s.start:s.end]; isDistinct(value) {
			r.add(value, label)
		}
	}
}

// isDistinct reports whether value can be hidden everywhere at no cost to other
// text. The usual passwords of test databases cannot.
func isDistinct(value string) bool {
	return len(value) >= distinctInText && !isHarmless(value) && !oneOf(value, "postgres", "password", "secret")
}

func (r *Redactor) add(value, label string) {
	if r.labels == nil {
		r.labels = map[string]string{}
	}
	quoted := strconv.Quote(value)
	quoted = quoted[1 : len(quoted)-1]
	goJSON := strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`).Replace(quoted)
	escaped := percentEncode(value)
	for _, s := range []string{value, quoted, goJSON, escaped, strings.ReplaceAll(escaped, "%20", "+")} {
		if s = strings.TrimSpace(s); s != "" && strings.TrimSpace(value) != "" {
			r.labels[s] = cmp.Or(r.labels[s], label)
			r.longest = max(r.longest, len(s))
		}
	}
}

// percentEncode spares every host of the library an import of net/url.
func percentEncode(value string) string {
	var encoded []byte
	for _, c := range []byte(value) {
		if isNameByte(c) || c == '~' {
			encoded = append(encoded, c)
		} else {
			encoded = fmt.Appendf(encoded, "%%%02X", c)
		}
	}
	return string(encoded)
}

// An occurrenceTest reports whether text[start:end] is a value, and no chance likeness.
type occurrenceTest func(text string, start, end int) bool

func inText(text string, start, end int) bool {
	return end-start >= distinctInText || !isAlphanumeric(at(text, start-1)) && !isAlphanumeric(at(text, end))
}

func inName(text string, start, end int) bool {
	return end-start >= distinctInName || end-start == len(text)
}

func (r *Redactor) findValues(text string, counts occurrenceTest) (spans []span) {
	for value, label := range r.labels {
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
				spans = append(spans, span{start, end, label})
			}
		}
	}
	return spans
}
