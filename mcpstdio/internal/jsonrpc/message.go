// Package jsonrpc recognises the messages of JSON-RPC 2.0, and reads no more of them than
// a relay needs.
package jsonrpc

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// A Message is a request, a notification or an answer.
type Message struct {
	Text   []byte // all of it, as it was written
	ID     ID     // empty in a notification
	Method string // empty in an answer
	Failed bool   // it is an answer with an error
}

// An ID is the JSON of a request's id, spelled in one way.
type ID string

// UnmarshalJSON leaves id empty unless data is a string or a number.
func (id *ID) UnmarshalJSON(data []byte) error {
	switch {
	case data[0] == '"':
		*id = ID(Marshal(text(data)))
	case data[0] != '-' && (data[0] < '0' || data[0] > '9'):
		*id = ""
	default:
		*id = ID(data)
		if n, err := strconv.ParseFloat(string(data), 64); err == nil && bytes.ContainsAny(data, ".eE") {
			*id = ID(strconv.FormatFloat(n, 'f', -1, 64))
		}
	}
	return nil
}

// Parse returns the message that line is, or those of its batch. line has no space around it.
// Parse returns nil unless all of it is valid, since one bad line ends an SDK's session.
func Parse(line []byte) []Message {
	texts := []json.RawMessage{line}
	if IsBatch(line) {
		if texts = nil; json.Unmarshal(line, &texts) != nil {
			return nil
		}
	}
	var messages []Message
	for _, t := range texts {
		m, ok := parse(t)
		if !ok {
			return nil
		}
		messages = append(messages, m)
	}
	return messages
}

// IsBatch reports whether line, if it is valid, is a batch.
func IsBatch(line []byte) bool { return bytes.HasPrefix(line, []byte("[")) }

// Trim removes a byte-order mark and the white space around a line.
func Trim(line []byte) []byte {
	return bytes.Trim(bytes.TrimPrefix(line, []byte("\ufeff")), " \t\r")
}

func parse(data []byte) (m Message, ok bool) {
	var fields map[string]outline // a struct would match names in any case
	if json.Unmarshal(data, &fields) != nil || text(fields["jsonrpc"]) != "2.0" {
		return m, false
	}
	m = Message{Text: data, Method: text(fields["method"]), Failed: string(fields["error"]) == "{"}
	if string(fields["method"]) == `""` {
		m.Method = `""` // which is still a request, for its peer to refuse
	}
	id := fields["id"]
	if id != nil {
		_ = m.ID.UnmarshalJSON(id)
	}
	return m, m.Method != "" || m.Failed || id != nil && fields["result"] != nil
}

// An outline is a JSON value, or where that may be large, only enough to tell its type.
type outline []byte

func (o *outline) UnmarshalJSON(data []byte) error {
	const longest = 64 << 10
	switch {
	case data[0] == '{', data[0] == '[':
		data = data[:1]
	case data[0] == '"' && len(data) > longest:
		data = []byte(`"..."`)
	}
	*o = bytes.Clone(data)
	return nil
}

// text returns the string that data is, or "".
func text(data []byte) (s string) {
	if len(data) > 0 {
		_ = json.Unmarshal(data, &s)
	}
	return s
}
