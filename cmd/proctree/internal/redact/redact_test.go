package redact

import (
	"strings"
	"testing"
	"unicode"
)

func sample() *Redactor {
	r := new(Redactor)
	for name, value := range map[string]string{
		"KEY": "sk-12345678", "OVERLAP": "5678-abcdef", "PIN": "42", "MODE": "search", "EMPTY": "",
		"QUOTED": `a"b\c d&e`, "PEM": "first line\r\nsecond line\r\n", "DB": "postgres://me:hunter2@db/x",
	} {
		r.Add(name, value)
	}
	return r
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"bad key:sk-12345678x":                  "bad key:${KEY}x",
		"sk-12345678-abcdef":                    "${KEY}${OVERLAP}",
		"sk-123\x1b[1m456\x0078":                "${KEY}",
		"pin_42, line 142":                      "pin_${PIN}, line 142",
		`{"v":"a\"b\\c d&e"}`:                   `{"v":"${QUOTED}"}`,
		"?v=a%22b%5Cc+d%26e":                    "?v=${QUOTED}",
		"> first line\n> second line":           "> ${PEM}\n> ${PEM}",
		"password hunter2 refused":              "password ${DB} refused",
		"\x1b]0;title\a\x1b[31mred\x1b[0m\r\n":  "red\n",
		"a\tb\u009b\u202e\x1b\x7f\b\u2028c\xff": "a bc\ufffd",
	} {
		if got := sample().Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestName(t *testing.T) {
	for name, want := range map[string]string{
		"search_docs": "search_docs", "search": "${MODE}", "use_sk-12345678": "use_${KEY}", "a\nb": "a b",
	} {
		if got := sample().Name(name); got != want {
			t.Errorf("Name(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestTailShowsNoPartOfAValueThatWasCut(t *testing.T) {
	var r Redactor
	r.Add("K", "0123456789")
	const text = "0123456789 0123456789 0123456789 end"
	for cut := range 12 {
		if got := r.Tail(text[cut:]); strings.ContainsAny(got, "0123456789") || !strings.HasSuffix(got, "${K} end") {
			t.Errorf("Tail(%q) = %q", text[cut:], got)
		}
	}
}

func FuzzLine(f *testing.F) {
	f.Add("\x1b[1mkey=", "\x1b[0m\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		got := sample().Line(before + " sk-12345678 " + after)
		if strings.Contains(got, "sk-12345678") || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestLineKeepsTheEndsOfAHugeTextAndNoPartOfAValue(t *testing.T) {
	var r Redactor
	r.Add("K", "0123456789")
	for shift := range 11 {
		got := r.Line("start" + strings.Repeat("x", shift) + strings.Repeat("0123456789 ", 1<<17) + strings.Repeat("x", shift) + "end")
		if len(got) > 2*keptEnd || strings.ContainsAny(got, "0123456789") || !strings.HasPrefix(got, "start") || !strings.HasSuffix(got, "end") {
			t.Errorf("shift %d: got %d bytes, and a digit at %d", shift, len(got), strings.IndexAny(got, "0123456789"))
		}
	}
}
