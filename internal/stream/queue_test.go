package stream

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/goproctree/go-proctree/internal/early/wait"
)

func TestQueueHoldsUpAWriterAndGivesMemoryBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, large := Queue{Limit: 10}, make([]byte, 2*queueKept)
		q.Put(large)
		written := wait.Go(func() {
			_, _ = q.Write([]byte("more"))
			q.Close()
		})
		if synctest.Wait(); wait.Closed(written) {
			t.Error("a full queue took a write")
		}
		if got, err := io.ReadAll(&q); err != nil || !bytes.Equal(got, slices.Concat(large, []byte("more"))) {
			t.Errorf("got %d bytes, and %v", len(got), err)
		}
	})
	q := Queue{}
	q.Put(make([]byte, 2*queueKept))
	if _, _ = q.Read(make([]byte, 2*queueKept)); q.data.Cap() > queueKept {
		t.Errorf("an empty queue keeps %d bytes", q.data.Cap())
	}
}

func TestDiscardCutsNoLine(t *testing.T) {
	for read, want := range map[int]string{0: "", 1: "ne\n", 4: "", 5: "wo\n"} {
		q := Queue{}
		q.Put([]byte("one\ntwo\nthree\n"))
		_, _ = q.Read(make([]byte, read))
		q.Discard()
		_, _ = q.Write([]byte("four\n"))
		if got, _ := io.ReadAll(&q); string(got) != want {
			t.Errorf("after %d bytes came %q, want %q", read, got, want)
		}
	}
}
