package capture_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/goproctree/go-proctree/capture"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
)

func FuzzBuffer(f *testing.F) {
	for limit := range uint8(28) {
		f.Add("aé€😀😀€éa€😀", limit, limit%5)
	}
	f.Add("\x80\x80\x80\x80\xf0\x9f", uint8(3), uint8(0))
	f.Fuzz(func(t *testing.T, input string, limit, piece uint8) {
		b := capture.Buffer{Limit: int(limit) + 1}
		for piece := range slices.Chunk([]byte(input), int(piece)+1) {
			_, _ = b.Write(piece)
		}
		head, dropped, tail := b.Parts()
		kept := len(head) + len(tail)
		if !strings.HasPrefix(input, head) || !strings.HasSuffix(input, tail) || kept+int(dropped) != len(input) ||
			utf8.ValidString(input) && (!utf8.ValidString(head) || !utf8.ValidString(tail)) ||
			kept > b.Limit || (dropped > 0) != (len(input) > b.Limit) || dropped > 0 && kept < b.Limit-6 {
			t.Fatalf("%q within %d: got %q, %d, %q", input, b.Limit, head, dropped, tail)
		}
	})
}

func TestBufferTakesATreesFlood(t *testing.T) {
	cmd := proctree.Command(fixture.Path(), fixture.Args(fixture.Print("first"), fixture.Flood(2, 8<<20), fixture.Print("last!"))...)
	out := &capture.Buffer{Limit: 10}
	cmd.Stdout, cmd.Stderr = out, out
	if err := cmd.Run(); err != nil || out.String() != "first\n... 8388608 bytes dropped ...\nlast!" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestLinesEndWithTheFailure(t *testing.T) {
	var got []string
	var last error
	for line, err := range capture.Lines(io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(io.ErrClosedPipe)), 0) {
		got, last = append(got, line.Text), err
	}
	if !slices.Equal(got, []string{"a", "b", ""}) || !errors.Is(last, io.ErrClosedPipe) {
		t.Errorf("got %q, %v", got, last)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("one\r\n\ntwo\rthree\nno end", uint8(5))
	f.Add("abc\r\nab€\n€€", uint8(3))
	f.Add(strings.Repeat("x", 32<<10-1)+"\r\nnext\n", uint8(200))
	f.Fuzz(func(t *testing.T, input string, small uint8) {
		limit := int(small) + 1
		whole := slices.Collect(strings.Lines(input))
		for line, err := range capture.Lines(strings.NewReader(input), limit) {
			want, ended := strings.CutSuffix(whole[0], "\n")
			if whole = whole[1:]; ended {
				want = strings.TrimSuffix(want, "\r")
			}
			if err != nil || !strings.HasPrefix(want, line.Text) || len(line.Text)+int(line.Dropped) != len(want) ||
				len(line.Text) > limit || len(line.Text) < min(len(want), limit-3) || len(want) <= limit && line.Dropped > 0 ||
				utf8.ValidString(want) && !utf8.ValidString(line.Text) {
				t.Fatalf("%.40q within %d: got %+v, %v", want, limit, line, err)
			}
		}
		if len(whole) > 0 {
			t.Errorf("%d lines are missing", len(whole))
		}
	})
}

// The bytes allocated for each operation do not grow with the input.
func BenchmarkTenGigabytes(b *testing.B) {
	flood := func(stdout io.Writer) *proctree.Cmd {
		cmd := proctree.Command("head", "-c", "10000000000", "/dev/zero")
		cmd.Stdout = stdout
		return cmd
	}
	b.Run("Buffer", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := flood(new(capture.Buffer)).Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Lines", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			cmd := flood(nil)
			pipe, err := cmd.StdoutPipe()
			if err := errors.Join(err, cmd.Start()); err != nil {
				b.Fatal(err)
			}
			for range capture.Lines(pipe, 0) { //nolint:revive // reading is the work
			}
		}
	})
}
