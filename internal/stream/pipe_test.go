package stream

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"
	"time"
)

func pipe(t *testing.T) (*Reader, *os.File) {
	t.Helper()
	r, w, err := Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

// The reader may be blocked, between reads, or not yet started when Finish comes,
// and the write end stays open throughout.
func TestFinishKeepsEveryByte(t *testing.T) {
	for size := range 300 {
		r, w := pipe(t)
		read := make(chan []byte)
		go func() {
			data, err := io.ReadAll(r)
			if err != nil {
				t.Error(err)
			}
			read <- data
		}()
		want := bytes.Repeat([]byte{byte(size)}, 13*size)
		if _, err := w.Write(want); err != nil {
			t.Fatal(err)
		}
		r.Finish()
		if got := <-read; !bytes.Equal(got, want) {
			t.Fatalf("read %d bytes, want %d", len(got), len(want))
		}
		w.Close()
	}
}

func TestFinishEndsAFlood(t *testing.T) {
	r, w := pipe(t)
	failed := make(chan struct{})
	go func() {
		defer close(failed)
		for chunk, err := make([]byte, 512), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	}()
	if _, err := io.CopyN(io.Discard, r, 1<<20); err != nil {
		t.Fatal(err)
	}
	r.Finish()
	if _, err := io.Copy(io.Discard, r); err != nil {
		t.Error(err)
	}
	<-failed
}

func TestCloseUnblocksARead(t *testing.T) {
	r, _ := pipe(t)
	ended := make(chan error)
	go func() {
		_, err := r.Read(make([]byte, 1))
		ended <- err
	}()
	for r.mu.TryLock() { // until the Read holds it
		r.mu.Unlock()
		time.Sleep(time.Millisecond)
	}
	r.Close()
	if err := <-ended; err == nil {
		t.Error("the pending Read succeeded")
	}
}

func TestCloseDiscards(t *testing.T) {
	r, w := pipe(t)
	if _, err := w.WriteString("unread"); err != nil {
		t.Fatal(err)
	}
	r.Close()
	if _, err := r.Read(make([]byte, 1)); !errors.Is(err, os.ErrClosed) {
		t.Errorf("a later Read gave %v, want ErrClosed", err)
	}
}
