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

// ErrTooLarge refuses a file of more than MaxSize bytes.
var ErrTooLarge = errors.New("the file is larger than 16 MiB")

var (
	errNotText    = errors.New("the text is not valid UTF-8, or UTF-16 with a byte-order mark; save the file as UTF-8")
	errNUL        = errors.New("a NUL character, as in UTF-32 or in UTF-16 with no byte-order mark; save the file as UTF-8")
	errSecondMark = errors.New("a second byte-order mark; remove it")
	errLoneCR     = errors.New("a line ends in CR alone; save the file with LF or CRLF")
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
	Text []byte // valid UTF-8, whose lines end in LF or CRLF

	// The place of the last error. Errors come in order, so counting on from
	// here keeps a file that is full of them linear.
	offset, lines, columns int
}

// Decode reads UTF-8, or UTF-16 that has a byte-order mark. It refuses any other
// bytes, so the text and the mark are all that the file holds.
func Decode(file string, data []byte) (*Source, *Error) {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what is invalid is replaced, or kept
	s, isUTF8 := &Source{File: file, Text: text}, utf8.Valid(data)
	for i, r := range string(text) {
		switch {
		case r == utf8.RuneError && !isUTF8:
			return nil, s.ErrorAt(i, errNotText)
		case r == 0:
			return nil, s.ErrorAt(i, errNUL)
		case r == '\ufeff' && i == 0:
			return nil, s.ErrorAt(i, errSecondMark)
		case r == '\r' && !bytes.HasPrefix(text[i:], []byte("\r\n")):
			return nil, s.ErrorAt(i, errLoneCR)
		}
	}
	return s, nil
}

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
