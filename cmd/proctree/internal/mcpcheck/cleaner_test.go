package mcpcheck

import (
	"strings"
	"testing"
	"unicode"

	"github.com/goproctree/go-proctree/internal/printable/redact"
)

func digitCleaner() cleaner {
	c := cleaner{new(redact.Redactor)}
	c.Add("K", "0123456789")
	return c
}

func TestCleanerStripsControlCharacters(t *testing.T) {
	for text, want := range map[string]string{
		"012\x1b[1m3456\x00789":                 "${K}",
		"\x1b]0;title\a\x1b[31mred\x1b[0m\r\n":  "red\n",
		"a\tb\u009b\u202e\x1b\x7f\b\u2028c\xff": "a bc\ufffd",
	} {
		if got := digitCleaner().Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzLine(f *testing.F) {
	f.Add("\x1b[1mkey=", "\x1b[0m\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		got := digitCleaner().Line(before + " 0123456789 " + after)
		if strings.Contains(got, "0123456789") || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestLineKeepsTheEndsOfAHugeTextAndNoPartOfAValue(t *testing.T) {
	for shift := range 11 {
		got := digitCleaner().Line("start" + strings.Repeat("x", shift) + strings.Repeat("0123456789 ", 1<<17) + strings.Repeat("x", shift) + "end")
		if len(got) > 2*keptEnd || strings.ContainsAny(got, "0123456789") || !strings.HasPrefix(got, "start") || !strings.HasSuffix(got, "end") {
			t.Errorf("shift %d: got %d bytes, and a digit at %d", shift, len(got), strings.IndexAny(got, "0123456789"))
		}
	}
}
