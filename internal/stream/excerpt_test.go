package stream

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestExcerptKeepsBothEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		e := &Excerpt{Head: random.IntN(9), Tail: random.IntN(9)}
		var all []byte
		for range random.IntN(12) {
			from := len(all)
			for range random.IntN(20) {
				all = append(all, byte(len(all)))
			}
			_, _ = e.Write(all[from:])
		}
		split := min(e.Head, len(all))
		resume := max(split, len(all)-e.Tail)
		head, omitted, tail := e.Parts()
		if !bytes.Equal(head, all[:split]) || omitted != int64(resume-split) || !bytes.Equal(tail, all[resume:]) {
			t.Fatalf("%d and %d of %d bytes: got %v, %d omitted, %v", e.Head, e.Tail, len(all), head, omitted, tail)
		}
	}
}
