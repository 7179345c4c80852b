package mcpstdio

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
)

var messages = []string{
	`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"a":[1,-0.5e+3,true,false,null,{},[]]}}`,
	`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
	`{"result":{"text":"a \"quote\", a \\, \u00e9, é and }"},"jsonrpc":"2.0","id":"x"}`,
	`{"jsonrpc":"2.0","id":1,"result":null}`,
	`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`,
	`{ "jsonrpc" : "2.0" ,	"error" : { } }`,
	`{"json\u0072pc":"2\u002e0","method":"m"}`,
	`[{"jsonrpc":"2.0","method":"a"}, {"jsonrpc":"2.0","id":1,"result":1}]`,
}

var strays = []string{
	``, `Server running on stdio`, `[INFO] ready`, `[2026-01-01] {"jsonrpc":"2.0","method":"m"}`,
	`[]`, `[1]`, `[null]`, `[[{"jsonrpc":"2.0","method":"m"}]]`, `{}`, `42`, `"jsonrpc"`, `null`, `{ jsonrpc: '2.0', method: 'm' }`,
	`{"level":"info","msg":"sent {\"jsonrpc\":\"2.0\",\"method\":\"m\"}"}`,
	`{"level":"info","method":"m","request":{"jsonrpc":"2.0","method":"m"}}`,
	`{"level":"info","jsonrpc":"2.0","id":1,"msg":"handled"}`,
	`{"level":"error","jsonrpc":"2.0","error":"it broke"}`,
	`{"jsonrpc":"2.0","result":1}`, `{"jsonrpc":"2.0","method":1}`,
	`{"jsonrpc":"1.0","method":"m"}`, `{"jsonrpc":2.0,"method":"m"}`, `{"JSONRPC":"2.0","method":"m"}`,
	`{"jsonrpc":"2.0","method":"m"} done`, `{"jsonrpc":"2.0","method":"m",}`,
	`{"jsonrpc":"2.0","id":1,"result":{"a":{"jsonrpc":"2.0","method":"m"}`,
	`{"jsonrpc":"2.0","id":1,"result":"cut{"jsonrpc":"2.0","method":"m"}`,
	`{"jsonrpc":"2.0","id":1,"result":NaN}`, `{"jsonrpc":"2.0","id":01,"result":1}`, `{"jsonrpc":"2.0","id":1,"result":-null}`,
	`{"jsonrpc":"2.0","method":"\x"}`, `{"jsonrpc":"2.0","method":"\u12g4"}`, "{\"jsonrpc\":\"2.0\",\"method\":\"a raw\ttab in a string\"}",
	`[{"jsonrpc":"2.0","method":"a"},{"level":"info"}]`, `[{"jsonrpc":"2.0","method":"a"},]`,
}

func TestIsMessage(t *testing.T) {
	for _, line := range messages {
		for n := range len(line) + 1 {
			if got := isMessage([]byte(line[:n])); got != (n == len(line)) {
				t.Errorf("isMessage(%s) = %v", line[:n], got)
			}
		}
	}
	for _, line := range strays {
		if isMessage([]byte(line)) {
			t.Errorf("%s passes for a message", line)
		}
	}
}

// An SDK's decoder gives up at a depth of 10,000.
func TestNesting(t *testing.T) {
	for depth, want := range map[int]bool{9_999: true, 10_000: false, 1_000_000: false} {
		if got := isMessage([]byte(response(nested(depth)))); got != want {
			t.Errorf("with a result %d deep, isMessage = %v", depth, got)
		}
	}
}

func response(result string) string { return `{"jsonrpc":"2.0","id":1,"result":` + result + `}` }
func nested(depth int) string       { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func FuzzIsMessage(f *testing.F) {
	for _, line := range append(messages, strays...) {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if isMessage(line) && !json.Valid(line) {
			t.Errorf("%q passes for a message", line)
		}
	})
}

// Reading is linear if each shape has the same rate at both sizes.
func BenchmarkLargeMessage(b *testing.B) {
	for _, size := range []int{2 << 20, 20 << 20} {
		fill := func(unit string) string { return strings.Repeat(unit, size/len(unit)) }
		text := response(`"` + fill("QUJD") + `"`)
		for _, c := range []struct {
			name, output string
			readSize     int
		}{
			{"text", text, 64 << 10},
			{"small reads", text, 16},
			{"records", response("[" + fill(`{"name":"item","size":123456},`) + "0]"), 64 << 10},
			{"deep", response("[" + fill(nested(9_000)+",") + "0]"), 64 << 10},
			{"batch", "[" + fill(response("1")+",") + response("1") + "]", 64 << 10},
			{"behind lines", fill("[INFO] still starting\n") + text, 64 << 10},
			{"behind starts", fill(`{"jsonrpc":"2.0","a":`) + "\a" + text, 64 << 10},
		} {
			b.Run(fmt.Sprintf("%s/%dMiB", c.name, size>>20), func(b *testing.B) {
				b.SetBytes(int64(len(c.output)))
				for b.Loop() {
					conn := Conn{
						lines:      lineReader{src: chunked{strings.NewReader(c.output), c.readSize}, limit: defaultMaxMessage},
						strayLines: &labeler{dst: newRelay(io.Discard)},
					}
					if message, err := conn.nextMessage(); len(message) < size/2 {
						b.Fatalf("got %d bytes, and %v", len(message), err)
					}
				}
			})
		}
	}
}
