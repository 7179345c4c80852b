// Package jsonrpc recognises the messages of JSON-RPC 2.0, and reads no more of them than
// a relay needs.
package jsonrpc

import (
	"bytes"
	"encoding/json"
	"iter"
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
	if !bytes.HasPrefix(data, []byte("{")) || !json.Valid(data) {
		return m, false
	}
	var version string
	var hasID, hasResult bool
	for name, value := range fields(data) {
		switch text(name) {
		case "jsonrpc":
			version = text(value)
		case "id":
			hasID, _ = true, m.ID.UnmarshalJSON(value)
		case "method":
			if m.Method = text(value); string(value) == `""` {
				m.Method = `""` // which is still a request, for its peer to refuse
			}
		case "result":
			hasResult = true
		case "error":
			m.Failed = value[0] == '{'
		}
	}
	m.Text = data
	return m, version == "2.0" && (m.Method != "" || m.Failed || hasID && hasResult)
}

// fields yields the JSON of each name and value in a valid object. Decoding it instead would
// add a tenth to the time of a small call.
func fields(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for i, depth, start, colon := 0, 0, 1, 0; i < len(object); i++ {
			switch c := object[i]; {
			case c == '"':
				for i++; object[i] != '"'; i++ {
					if object[i] == '\\' {
						i++
					}
				}
			case c == '{', c == '[':
				depth++
			case depth > 1 && (c == '}' || c == ']'):
				depth--
			case depth == 1 && c == ':':
				colon = i
			case depth == 1 && colon > 0 && (c == ',' || c == '}'):
				if !yield(bytes.TrimSpace(object[start:colon]), bytes.TrimSpace(object[colon+1:i])) {
					return
				}
				start = i + 1
			}
		}
	}
}

// text returns the string that a valid value is, or "".
func text(value []byte) string {
	if value[0] == '"' && bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	var s string
	_ = json.Unmarshal(value, &s)
	return s
}
