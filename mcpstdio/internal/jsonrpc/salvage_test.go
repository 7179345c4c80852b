package jsonrpc

import (
	"strings"
	"testing"
)

func TestMessageBehindText(t *testing.T) {
	for _, text := range []string{"\x1b]9;4;0\a", "\x1b[2J", "Server ready", `a "quote and a \`, "{[", `{"level":"info"}`, "50%\r"} {
		for _, message := range messages {
			if gotText, got, _ := Salvage([]byte(text + message + " ")); string(gotText) != text || string(got) != message {
				t.Errorf("%q was split into %q and %q", text+message, gotText, got)
			}
		}
	}
	for _, line := range []string{
		"", "text", `log {"level":"info"}`, `x{"jsonrpc":"2.0","method":"m"} done`,
		`received: {"jsonrpc":"2.0","id":1,"method":"tools/call"}`,
		`{"jsonrpc":"2.0","id":1,"result":{"a":{"jsonrpc":"2.0","method":"m"}`,
	} {
		if _, got, _ := Salvage([]byte(line)); got != nil {
			t.Errorf("%q gave the message %q", line, got)
		}
	}
}

func FuzzSalvage(f *testing.F) {
	for _, line := range strays {
		f.Add(line, messages[2])
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		text, message, _ := Salvage([]byte(before + "\a" + after))
		if message != nil && (!isMessage(message) || !strings.HasPrefix(before+"\a"+after, string(text)+string(message))) {
			t.Errorf("split into %q and %q", text, message)
		}
		if after != "" && isMessage([]byte(after)) && after == strings.TrimSpace(after) && string(message) != after {
			t.Errorf("found %q, want %q", message, after)
		}
	})
}

func BenchmarkSalvage(b *testing.B) {
	for name, unit := range map[string]string{"starts": `{"jsonrpc":"2.0","a":`, "ends": "}", "escapes": `\\\"`} {
		line := []byte("x" + strings.Repeat(unit, 1<<20/len(unit)) + "}")
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				Salvage(line)
			}
		})
	}
}
