package mcpstdio

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
)

// maxDepth is the nesting at which encoding/json, and so each SDK, gives up.
const maxDepth = 10000

// isMessage reports whether line, which has no space around it, is a JSON-RPC
// 2.0 message or a batch of them.
//
// It accepts only what json.Valid does, since one bad line ends an SDK's
// session. It is far cheaper, as it builds nothing and crosses strings, the bulk
// of any large message, eight bytes at a time.
func isMessage(line []byte) bool {
	s := scanner{data: line}
	return s.line()
}

// line scans all of the data as a message or a batch.
func (s *scanner) line() bool {
	var ok bool
	if s.accept('[') {
		s.depth++
		for ok = s.message(); ok && s.accept(','); {
			ok = s.message()
		}
		ok = ok && s.accept(']')
	} else {
		ok = s.message()
	}
	return ok && s.pos == len(s.data)
}

// An envelope records which of JSON-RPC's members an object has.
type envelope struct {
	version, id, result, failure bool
	method                       []byte // nil unless it is a string
}

func (e *envelope) note(name, value []byte) {
	switch string(unquote(name)) {
	case "jsonrpc":
		e.version = string(unquote(value)) == "2.0"
	case "id":
		e.id = true
	case "method":
		e.method = unquote(value)
	case "result":
		e.result = true
	case "error":
		e.failure = value[0] == '{'
	}
}

// unquote returns the text of a valid JSON value, or nil if it is no string.
func unquote(value []byte) []byte {
	switch {
	case value[0] != '"':
		return nil
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	}
	var text string
	_ = json.Unmarshal(value, &text) // it is valid
	return []byte(text)
}

// A scanner checks JSON's grammar. Each method that reports true has moved past
// what it names.
type scanner struct {
	data  []byte
	pos   int
	depth int

	method []byte // of the last message
}

func (s *scanner) message() bool {
	var e envelope
	ok := s.accept('{') && s.object(&e) && e.version && (e.method != nil || e.failure || e.id && e.result)
	s.method = e.method
	return ok
}

func (s *scanner) value() bool {
	switch s.skipSpace(); {
	case s.next('"'):
		return s.text()
	case s.next('{'):
		return s.object(nil)
	case s.next('['):
		return s.array()
	}
	return s.number() || s.literal("true") || s.literal("false") || s.literal("null")
}

// object scans what follows a "{", and notes the members in e if it is not nil.
func (s *scanner) object(e *envelope) bool {
	if s.depth++; s.depth > maxDepth {
		return false
	}
	for first := true; !s.accept('}'); first = false {
		if !first && !s.next(',') || !s.member(e) {
			return false
		}
	}
	s.depth--
	return true
}

func (s *scanner) member(e *envelope) bool {
	s.skipSpace()
	start := s.pos
	if !s.next('"') || !s.text() {
		return false
	}
	name := s.data[start:s.pos]
	if !s.accept(':') {
		return false
	}
	s.skipSpace()
	start = s.pos
	if !s.value() {
		return false
	}
	if e != nil {
		e.note(name, s.data[start:s.pos])
	}
	return true
}

// array scans what follows a "[".
func (s *scanner) array() bool {
	if s.depth++; s.depth > maxDepth {
		return false
	}
	for first := true; !s.accept(']'); first = false {
		if !first && !s.next(',') || !s.value() {
			return false
		}
	}
	s.depth--
	return true
}

// text scans what follows a string's opening quote.
func (s *scanner) text() bool {
	for {
		s.pos += plainPrefix(s.data[s.pos:])
		if s.next('"') {
			return true
		}
		if !s.next('\\') || !s.escape() {
			return false
		}
	}
}

// plainPrefix returns the number of bytes before the first quote, backslash or
// control character.
func plainPrefix(data []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	rest := data
	for ; len(rest) >= 8; rest = rest[8:] {
		// Subtracting sets the high bit of the first ASCII byte that is smaller
		// than what is subtracted, and XOR makes a wanted byte zero.
		w := binary.LittleEndian.Uint64(rest)
		found := ((w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) &^ w & highs
		if found != 0 {
			return len(data) - len(rest) + bits.TrailingZeros64(found)/8
		}
	}
	for len(rest) > 0 && rest[0] >= ' ' && rest[0] != '"' && rest[0] != '\\' {
		rest = rest[1:]
	}
	return len(data) - len(rest)
}

// escape scans what follows a backslash.
func (s *scanner) escape() bool {
	switch s.peek() {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		s.pos++
		return true
	case 'u':
		s.pos++
		return s.hexDigits(4)
	}
	return false
}

func (s *scanner) hexDigits(n int) bool {
	for range n {
		b := s.peek()
		if isHex := '0' <= b && b <= '9' || 'a' <= b && b <= 'f' || 'A' <= b && b <= 'F'; !isHex {
			return false
		}
		s.pos++
	}
	return true
}

// number leaves the position alone if it reports false.
func (s *scanner) number() bool {
	start := s.pos
	s.next('-')
	ok := s.next('0') || s.digits()
	if ok && s.next('.') {
		ok = s.digits()
	}
	if ok && (s.next('e') || s.next('E')) {
		_ = s.next('+') || s.next('-')
		ok = s.digits()
	}
	if !ok {
		s.pos = start
	}
	return ok
}

func (s *scanner) digits() bool {
	start := s.pos
	for b := s.peek(); '0' <= b && b <= '9'; b = s.peek() {
		s.pos++
	}
	return s.pos > start
}

func (s *scanner) literal(word string) bool {
	if end := s.pos + len(word); end <= len(s.data) && string(s.data[s.pos:end]) == word {
		s.pos = end
		return true
	}
	return false
}

// accept is next after any white space.
func (s *scanner) accept(b byte) bool {
	s.skipSpace()
	return s.next(b)
}

func (s *scanner) skipSpace() {
	for b := s.peek(); b == ' ' || b == '\t' || b == '\r'; b = s.peek() {
		s.pos++
	}
}

// next moves past b if that is the next byte.
func (s *scanner) next(b byte) bool {
	if s.peek() != b {
		return false
	}
	s.pos++
	return true
}

// peek returns the next byte, or at the end NUL, which JSON allows nowhere.
func (s *scanner) peek() byte {
	if s.pos < len(s.data) {
		return s.data[s.pos]
	}
	return 0
}
