package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestDoneWinsOverAnEndedContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	done := make(chan struct{})
	if err := For(ctx, done); !errors.Is(err, context.Canceled) {
		t.Errorf("while open: %v", err)
	}
	close(done)
	for range 100 {
		if err := For(ctx, done); err != nil {
			t.Fatalf("once closed: %v", err)
		}
	}
}

func TestRunGivesUpAtTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func() { time.Sleep(time.Minute) }
		began := time.Now()
		if Run(time.Second, slow) || time.Since(began) != time.Second {
			t.Errorf("a slow call was waited for, for %v", time.Since(began))
		}
		if !Run(time.Hour, slow) {
			t.Error("a call that returned in time was given up")
		}
	})
}
