// Package capture takes in a tree's output with bounded memory, however much of
// it there is.
package capture

import (
	"cmp"
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/goproctree/go-proctree/internal/stream"
)

const defaultLimit = 64 << 10

// A Buffer is a writer that keeps the beginning and the end of its input. It
// never blocks or fails, and may be read while it is written to.
type Buffer struct {
	// Limit is how many bytes are kept, half from each end. Zero is 64 KiB, and
	// negative is none. Set it before the first call.
	Limit int

	setUp sync.Once
	kept  stream.Excerpt
}

func (b *Buffer) excerpt() *stream.Excerpt {
	b.setUp.Do(func() {
		limit := max(cmp.Or(b.Limit, defaultLimit), 0)
		b.kept.Head, b.kept.Tail = limit/2, limit-limit/2
	})
	return &b.kept
}

// Write takes all of p.
func (b *Buffer) Write(p []byte) (int, error) { return b.excerpt().Write(p) }

// Parts returns what is kept, and how many bytes were dropped between the two
// parts. Neither is cut inside a UTF-8 character. If nothing was dropped, head
// is the whole input.
func (b *Buffer) Parts() (head string, dropped int64, tail string) {
	first, dropped, last := b.excerpt().Parts()
	if dropped == 0 {
		return string(first) + string(last), 0, ""
	}
	head, tail = string(trimCutEnd(first)), string(trimCutStart(last))
	return head, dropped + int64(len(first)-len(head)+len(last)-len(tail)), tail
}

// String returns what is kept, with a line that counts any bytes dropped.
func (b *Buffer) String() string {
	head, dropped, tail := b.Parts()
	if dropped == 0 {
		return head
	}
	return fmt.Sprintf("%s\n... %d bytes dropped ...\n%s", head, dropped, tail)
}

// trimCutEnd removes a character of which text has only the beginning.
func trimCutEnd(text []byte) []byte {
	for i := max(0, len(text)-utf8.UTFMax+1); i < len(text); i++ {
		if !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}

// trimCutStart removes a character of which text has only the end.
func trimCutStart(text []byte) []byte {
	for i := 1; i < utf8.UTFMax && len(text) > 0 && !utf8.RuneStart(text[0]); i++ {
		text = text[1:]
	}
	return text
}
