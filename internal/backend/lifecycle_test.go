package backend

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// stuckRoot never exits.
type stuckRoot struct{ Root }

func (stuckRoot) Wait(ctx context.Context) (driver.Exit, error) {
	<-ctx.Done()
	return driver.Exit{}, ctx.Err()
}

func TestCloseAddsNoSecondLongWait(t *testing.T) {
	var l Lifecycle
	l.MarkStarted(stuckRoot{})
	longAgo := time.Now().Add(-CloseLimit)
	l.firstKill.Store(&longAgo)
	errStuck := errors.New("stuck")
	kill := func(ctx context.Context) error {
		if deadline, _ := ctx.Deadline(); time.Until(deadline) > lastTry {
			t.Errorf("the kill may take %v more", time.Until(deadline))
		}
		return errStuck
	}
	free := func(_ time.Time, emptied bool) error {
		if emptied {
			t.Error("the tree passed for empty")
		}
		return nil
	}
	if err := l.CloseOnce(kill, free); !errors.Is(err, errStuck) {
		t.Errorf("got %v", err)
	}
}
