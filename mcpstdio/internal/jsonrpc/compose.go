package jsonrpc

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Request returns a request, or with an empty id a notification. params is JSON.
func Request(id ID, method, params string) []byte {
	if id == "" {
		return fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%s,"params":%s}`, Marshal(method), params)
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"method":%s,"params":%s}`, id, Marshal(method), params)
}

// Answer returns an answer whose field, "result" or "error", has the JSON in value.
func Answer(id ID, field, value string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"%s":%s}`, id, field, value)
}

// Failure returns an answer with the code for an internal error.
func Failure(id ID, reason string) []byte {
	return Answer(id, "error", fmt.Sprintf(`{"code":-32603,"message":%s}`, Marshal(reason)))
}

// Batch joins messages.
func Batch(messages [][]byte) []byte {
	return fmt.Appendf(nil, "[%s]", bytes.Join(messages, []byte(",")))
}

// WithID returns a copy of a JSON object with id at the end of path, which it makes if need be.
func WithID(object []byte, id ID, path ...string) []byte {
	if len(path) == 0 {
		return []byte(id)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil || fields == nil {
		fields = map[string]json.RawMessage{}
	}
	fields[path[0]] = WithID(fields[path[0]], id, path[1:]...)
	return Marshal(fields)
}

// Marshal returns the JSON of a value that is sure to have one.
func Marshal[T any](value T) []byte {
	data, _ := json.Marshal(value)
	return data
}
