package mcpstdio

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// A slowWriter takes the same time for each Write.
type slowWriter struct {
	delay time.Duration
	got   bytes.Buffer
}

func (w *slowWriter) Write(p []byte) (int, error) {
	time.Sleep(w.delay)
	return w.got.Write(p)
}

func TestABusyLogWriterLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, sent := &slowWriter{delay: 249 * time.Millisecond}, make([]byte, 5*relayBacklog)
		r := newRelay(w)
		r.write(sent)
		flush(r)
		if !bytes.Equal(w.got.Bytes(), sent) {
			t.Errorf("%d of %d bytes arrived", w.got.Len(), len(sent))
		}
	})
}

func TestABlockedLogWriterDelaysLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, blocked := io.Pipe()
		defer unread.Close()
		logs, began := newRelay(blocked), time.Now()
		for range 10 {
			logs.write(make([]byte, relayBacklog))
		}
		if took := time.Since(began); took != 250*time.Millisecond {
			t.Errorf("the server was held up for %v", took)
		}

		other, alsoBlocked := io.Pipe()
		defer other.Close()
		strays := newRelay(alsoBlocked)
		strays.write([]byte("banner"))
		began = time.Now()
		if flush(logs, strays); time.Since(began) != 500*time.Millisecond {
			t.Errorf("Close was held up for %v", time.Since(began))
		}
	})
}

func TestCloseWaitsForAWrite(t *testing.T) {
	for _, c := range []struct {
		exitWait, readAfter, want time.Duration
		whole                     bool
	}{
		{defaultExitWait, 1999 * time.Millisecond, 1999 * time.Millisecond, true},
		{defaultExitWait, time.Hour, 2 * time.Second, false},
		{time.Second, time.Hour, time.Second, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			stdin, server := net.Pipe()
			conn := run{stdin: stdin, exitWait: c.exitWait, open: t.Context(), writing: make(chan struct{}, 1)}
			defer time.AfterFunc(c.readAfter, func() { _, _ = io.Copy(io.Discard, server) }).Stop()
			written := make(chan error)
			go func() { _, err := conn.writeInTurn([]byte("{}\n")); written <- err }()
			synctest.Wait()
			began := time.Now()
			conn.closeStdin()
			if err := <-written; (err == nil) != c.whole || time.Since(began) != c.want {
				t.Errorf("%+v: the write gave %v after %v", c, err, time.Since(began))
			}
		})
	}
}
