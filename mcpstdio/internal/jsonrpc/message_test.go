package jsonrpc

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

var messages = []string{
	`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"a":[1,-0.5e+3,true,false,null,{},[]]}}`,
	`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
	`{"result":{"text":"a \"quote\", a \\, \u00e9, é and }"},"jsonrpc":"2.0","id":"x"}`,
	`{"jsonrpc":"2.0","id":1,"result":null}`, `{"jsonrpc":"2.0","id":1,"method":""}`,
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
	if !isMessage([]byte(`{"jsonrpc":"2.0","method":"` + strings.Repeat("x", 1<<20) + `"}`)) {
		t.Error("a long method makes no message")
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
		var want map[string]json.RawMessage
		if !bytes.HasPrefix(line, []byte("{")) || !utf8.Valid(line) || json.Unmarshal(line, &want) != nil {
			return
		}
		got := map[string]json.RawMessage{}
		for name, value := range fields(line) {
			got[text(name)] = value
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("the fields of %q are %q, want %q", line, got, want)
		}
	})
}

func isMessage(line []byte) bool { return Parse(line) != nil }

// A server may spell an id in another way than its client did.
func TestIDsHaveOneSpelling(t *testing.T) {
	for written, want := range map[string]ID{
		`"\u00e9\/"`: `"é/"`, `"7"`: `"7"`, `7.0`: `7`, `-1e3`: `-1000`, `9007199254740993`: `9007199254740993`, `1e400`: `1e400`, `null`: ``, `{}`: ``,
	} {
		if got := Parse([]byte(`{"jsonrpc":"2.0","result":{},"id":` + written + `}`))[0].ID; got != want {
			t.Errorf("%s became %s, want %s", written, got, want)
		}
	}
}
