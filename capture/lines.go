package capture

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
)

// A Line is one line of output, without its "\n" or "\r\n".
type Line struct {
	Text    string
	Dropped int64 // how many bytes were cut from the end of a long line
}

// Lines yields the lines of r until it ends, the last one even without a line
// end. A line is cut to limit bytes, at a whole UTF-8 character; a limit that is
// not positive is 64 KiB. A failure to read is yielded last, with an empty Line.
//
// Lines reads ahead. A tree blocks once nobody reads its pipe, so after leaving
// the loop early, stop the tree or drain r.
func Lines(r io.Reader, limit int) iter.Seq2[Line, error] {
	if limit <= 0 {
		limit = defaultLimit
	}
	return func(yield func(Line, error) bool) {
		source := bufio.NewReaderSize(r, 32<<10)
		for {
			line, found, err := readLine(source, limit)
			if found && !yield(line, nil) || errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(Line{}, err)
				return
			}
		}
	}
}

func readLine(source *bufio.Reader, limit int) (line Line, found bool, err error) {
	var kept []byte
	var length int64
	var lastTwo [2]byte // the line end may straddle two pieces
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = source.ReadSlice('\n')
		kept = append(kept, piece[:min(len(piece), limit-len(kept))]...)
		length += int64(len(piece))
		for _, b := range piece[max(0, len(piece)-2):] {
			lastTwo = [2]byte{lastTwo[1], b}
		}
	}
	found = length > 0
	switch {
	case bytes.Equal(lastTwo[:], []byte("\r\n")):
		length -= 2
	case lastTwo[1] == '\n':
		length--
	}
	if length <= int64(len(kept)) {
		return Line{Text: string(kept[:length])}, found, err
	}
	kept = trimCutEnd(kept)
	return Line{Text: string(kept), Dropped: length - int64(len(kept))}, found, err
}
