package mcpfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size of the largest file that is read.
const MaxSize = 16 << 20

// Faults of a file's bytes.
var (
	ErrTooLarge = errors.New("the file is larger than 16 MiB")
	ErrNotUTF8  = errors.New("the text is not valid UTF-8; save the file as UTF-8")
)

// Read reads no more than it takes to see that the file is too large.
func Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, &fs.PathError{Op: "read", Path: path, Err: ErrTooLarge}
	}
	return data, nil
}

// ReadRegular is [Read] for a file that the user did not name as a stream. It
// refuses a pipe, whose opening could block for ever.
func ReadRegular(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a regular file")}
	}
	return Read(path)
}

// Decode returns UTF-8 or UTF-16 data as UTF-8, without its byte-order mark.
func Decode(data []byte) []byte {
	var unmarked transform.Transformer = transform.Nop
	if len(data) > 1 && (data[0] == 0) != (data[1] == 0) { // UTF-16 with no mark must go on loading
		unmarked = unicode.UTF16(unicode.Endianness(data[1] == 0), unicode.IgnoreBOM).NewDecoder()
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(unmarked), data) // what is invalid is replaced, or kept
	return text
}

// An Error is a fault at some place in a file.
type Error struct {
	File         string
	Line, Column int // from 1; Column counts characters
	Err          error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d:%d: %v", e.File, e.Line, e.Column, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// A Source is a file's text, and turns offsets in it into errors.
type Source struct {
	File string
	// Text is the decoded file, with every line ended by LF or CRLF. Its offsets
	// are those of [Decode]'s result.
	Text    []byte
	decoded []byte

	// The place of the last error. Errors come in order, so counting on from
	// here keeps a file that is full of them linear.
	offset, lines, columns int
}

// NewSource decodes a file's bytes.
func NewSource(file string, data []byte) *Source {
	decoded := Decode(data)
	// Tools for 8-bit text leave a second mark, or half a character at the end.
	text := bytes.Clone(bytes.TrimSuffix(decoded, []byte("\ufffd")))
	for i := range len(text) - len(bytes.TrimLeft(text, "\ufeff")) {
		text[i] = ' '
	}
	for i, c := range text {
		if c == '\r' && !bytes.HasPrefix(text[i+1:], []byte("\n")) {
			text[i] = '\n'
		}
	}
	return &Source{File: file, Text: text, decoded: decoded}
}

// AsWritten returns a range of Text with the file's own line ends.
func (s *Source) AsWritten(start, end int) string { return string(s.decoded[start:end]) }

// ErrorAt places err at an offset in the text.
func (s *Source) ErrorAt(offset int, err error) *Error {
	if offset < s.offset {
		s.offset, s.lines, s.columns = 0, 0, 0
	}
	passed := s.Text[s.offset:offset]
	if i := bytes.LastIndexByte(passed, '\n'); i >= 0 {
		s.lines += bytes.Count(passed, []byte("\n"))
		s.columns, passed = 0, passed[i+1:]
	}
	s.offset = offset
	s.columns += utf8.RuneCount(passed)
	return &Error{File: s.File, Line: s.lines + 1, Column: s.columns + 1, Err: err}
}

// LineEnd returns the offset of the LF that ends the line that holds offset, or
// the text's length.
func LineEnd(text []byte, offset int) int {
	if i := bytes.IndexByte(text[offset:], '\n'); i >= 0 {
		return offset + i
	}
	return len(text)
}
