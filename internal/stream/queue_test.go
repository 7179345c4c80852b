package stream

import (
	"bytes"
	"io"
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
			q.Put([]byte("late"))
		})
		if synctest.Wait(); wait.Closed(written) {
			t.Error("a full queue took a write")
		}
		if got, err := io.ReadAll(&q); err != nil || !bytes.Equal(got, append(large, "more"...)) {
			t.Errorf("got %d bytes, and %v", len(got), err)
		}
	})
	q := Queue{}
	q.Put(make([]byte, 2*queueKept))
	if _, _ = q.Read(make([]byte, 2*queueKept)); q.data.Cap() > queueKept {
		t.Errorf("an empty queue keeps %d bytes", q.data.Cap())
	}
}
