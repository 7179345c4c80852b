package mcpstdio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
)

// A chunked reader returns at most size bytes at a time.
type chunked struct {
	io.Reader
	size int
}

func (c chunked) Read(p []byte) (int, error) { return c.Reader.Read(p[:min(len(p), c.size)]) }

func FuzzLineReader(f *testing.F) {
	f.Add([]byte("one\r\ntwo\n\n\r\nthree"), uint16(0), uint16(5), uint8(0))
	f.Add([]byte("ab\r\r\nabc\r"), uint16(2), uint16(3), uint8(0))
	f.Add([]byte("x"), uint16(4000), uint16(math.MaxUint16), uint8(255))
	f.Add([]byte("x"), uint16(100), uint16(20000), uint8(255))
	f.Add([]byte("a longer line\n"), uint16(math.MaxUint16), uint16(13), uint8(20))
	f.Fuzz(func(t *testing.T, data []byte, chunk, limit uint16, repeat uint8) {
		// Repeating lets small inputs cross the buffer's end.
		data = bytes.Repeat(data, min(1+int(repeat)*100, 1+100_000/(1+len(data))))
		r := lineReader{src: chunked{bytes.NewReader(data), int(chunk) + 1}, limit: int(limit)}
		for want := range bytes.Lines(data) {
			want = bytes.TrimSuffix(bytes.TrimSuffix(want, []byte("\n")), []byte("\r"))
			got, err := r.next()
			if cap(r.buf) > max(initialBuffer, int(limit)+3) {
				t.Fatalf("the buffer grew to %d for a limit of %d", cap(r.buf), limit)
			}
			if _, ok := errors.AsType[*TooLargeError](err); ok && len(want) > int(limit) {
				return
			}
			if err != nil || !bytes.Equal(got, want) || len(got) > int(limit) || cap(got) == len(got) {
				t.Fatalf("got %q with capacity %d and %v, want %q", got, cap(got), err, want)
			}
			got[:len(got)+1][len(got)] = '!' // as Conn appends
		}
		if line, err := r.next(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last line: %q, %v", line, err)
		}
	})
}

func TestLineReaderGivesMemoryBack(t *testing.T) {
	long := strings.Repeat("x", 2*retainedBuffer)
	r := lineReader{src: io.MultiReader(strings.NewReader(long+"\nand"), strings.NewReader(" more\n")), limit: math.MaxInt}
	for _, want := range []string{long, "and more"} {
		if got, err := r.next(); err != nil || string(got) != want {
			t.Fatalf("got %.20q, %v, want %.20q", got, err, want)
		}
	}
	if cap(r.buf) != initialBuffer {
		t.Errorf("the buffer still has %d bytes", cap(r.buf))
	}
}

func response(result string) string { return `{"jsonrpc":"2.0","id":1,"result":` + result + `}` }
func nested(depth int) string       { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// Reading is linear if each shape has the same rate at both sizes.
func BenchmarkLargeMessage(b *testing.B) {
	for _, size := range []int{2 << 20, 20 << 20} {
		fill := func(unit string) string { return strings.Repeat(unit, size/len(unit)) }
		text := response(`"` + fill("QUJD") + `"`)
		for _, c := range []struct {
			name, output string
			readSize     int
		}{
			{"text", text, 64 << 10},
			{"small reads", text, 16},
			{"records", response("[" + fill(`{"name":"item","size":123456},`) + "0]"), 64 << 10},
			{"deep", response("[" + fill(nested(9_000)+",") + "0]"), 64 << 10},
			{"batch", "[" + fill(response("1")+",") + response("1") + "]", 64 << 10},
			{"behind lines", fill("[INFO] still starting\n") + text, 64 << 10},
			{"behind starts", fill(`{"jsonrpc":"2.0","a":`) + "\a" + text, 64 << 10},
		} {
			b.Run(fmt.Sprintf("%s/%dMiB", c.name, size>>20), func(b *testing.B) {
				b.SetBytes(int64(len(c.output)))
				for b.Loop() {
					conn := run{
						lines:      lineReader{src: chunked{strings.NewReader(c.output), c.readSize}, limit: defaultMaxMessage},
						strayLines: &labeler{dst: newRelay(io.Discard)},
					}
					if message, _, err := conn.nextMessage(); len(message) < size/2 {
						b.Fatalf("got %d bytes, and %v", len(message), err)
					}
				}
			})
		}
	}
}
