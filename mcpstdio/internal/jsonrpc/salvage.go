package jsonrpc

import (
	"bytes"
	"slices"
	"strings"
)

// clientMethods are the beginnings of the methods that only a client sends.
var clientMethods = []string{
	"initialize", "notifications/initialized", "server/", "tools/", "resources/",
	"prompts/", "completion/", "logging/", "subscriptions/",
}

// Salvage splits a line that ends in a message, as one does when a banner or an
// escape sequence came first with no newline. If the line does not, it returns
// nil. It takes linear time, as only one place can be the start.
func Salvage(line []byte) (text, rest []byte, messages []Message) {
	line = bytes.TrimRight(line, " \t\r")
	start := startOfLastValue(line)
	if start <= 0 {
		return nil, nil, nil
	}
	text, rest = line[:start], line[start:]
	if messages = Parse(rest); messages == nil || isUnfinishedJSON(text) || isLoggedRequest(text, messages[len(messages)-1].Method) {
		return nil, nil, nil
	}
	return text, rest, messages
}

// startOfLastValue returns where the object or array that ends line begins, if
// that is valid JSON. Otherwise it returns -1 or any other place.
func startOfLastValue(line []byte) int {
	depth, inString := 0, false
	for i := len(line) - 1; i >= 0; i-- {
		switch b := line[i]; {
		case b == '"':
			backslashes := i - len(bytes.TrimRight(line[:i], `\`))
			inString = inString != (backslashes%2 == 0)
		case inString:
		case b == '}', b == ']':
			depth++
		case b == '{', b == '[':
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return -1
}

// isUnfinishedJSON reports whether what follows text is only a part of a larger
// value, which was cut short.
func isUnfinishedJSON(text []byte) bool {
	return bytes.Contains(text, []byte(`{"`)) && endsInOneOf(bytes.TrimRight(text, " "), ":,[")
}

// isLoggedRequest reports whether the server is only logging what it was sent,
// as in `received: {...}`. A client that got that back would answer itself.
func isLoggedRequest(text []byte, method string) bool {
	return endsInOneOf(text, " \t:=>") &&
		slices.ContainsFunc(clientMethods, func(prefix string) bool { return strings.HasPrefix(method, prefix) })
}

func endsInOneOf(text []byte, chars string) bool {
	return len(text) > 0 && strings.IndexByte(chars, text[len(text)-1]) >= 0
}
