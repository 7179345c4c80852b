package mcpstdio

import (
	"bytes"
	"encoding/json"
	"errors"
)

// longestName is the most JSON that is decoded as a version or a method.
const longestName = 1 << 10

var errNoMessage = errors.New("not a JSON-RPC 2.0 message")

// parseLine reports whether line, which has no space around it, is a JSON-RPC 2.0
// message or a batch of them, and returns the last one's method, if any. All of
// the line must be valid JSON, since one bad line ends an SDK's session.
func parseLine(line []byte) (method string, ok bool) {
	if !bytes.HasPrefix(line, []byte("[")) {
		var m message
		err := m.UnmarshalJSON(line)
		return m.method, err == nil
	}
	var batch []message
	if json.Unmarshal(line, &batch) != nil || len(batch) == 0 {
		return "", false
	}
	return batch[len(batch)-1].method, true
}

func isMessage(line []byte) bool {
	_, ok := parseLine(line)
	return ok
}

// A message is a request, a notification or a response.
type message struct{ method string }

func (m *message) UnmarshalJSON(data []byte) error {
	var fields map[string]value // a struct would match names in any case
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	isCall := fields["method"].first == '"'
	isAnswer := fields["error"].first == '{' || fields["id"].first != 0 && fields["result"].first != 0
	if fields["jsonrpc"].text != "2.0" || !isCall && !isAnswer {
		return errNoMessage
	}
	m.method = fields["method"].text
	return nil
}

// A value keeps little of a JSON value, so that a large one is not copied.
type value struct {
	first byte   // gives its type; 0 if it is absent
	text  string // of a short string
}

func (v *value) UnmarshalJSON(data []byte) error {
	if v.first = data[0]; v.first == '"' && len(data) <= longestName {
		return json.Unmarshal(data, &v.text)
	}
	return nil
}
