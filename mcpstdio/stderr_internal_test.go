package mcpstdio

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

// The sizes end before, at and after the end of the pump's buffer.
func TestLastWordsAreComplete(t *testing.T) {
	for size := stderrBuffer - 1; size <= stderrBuffer+1; size++ {
		out, logs := io.Pipe()
		p, err := newStderrPipe(&labeler{dst: newRelay(logs)})
		if err != nil {
			t.Fatal(err)
		}
		before := strings.Repeat("x", size-1) + "."
		if _, err := p.writeEnd.WriteString(before); err != nil {
			t.Fatal(err)
		}
		if got := string(p.lastWords()); got != before[size-stderrKept:] {
			t.Errorf("size %d: the last words end in %q", size, strings.TrimLeft(got, "x"))
		}
		if _, err := p.writeEnd.WriteString("after"); err != nil {
			t.Fatal(err)
		}
		p.finish()
		got := make([]byte, size+len("after"))
		if _, err := io.ReadFull(out, got); err != nil || string(got) != before+"after" {
			t.Errorf("size %d: the log ends in %q, and %v", size, bytes.TrimLeft(got, "x"), err)
		}
	}
}
