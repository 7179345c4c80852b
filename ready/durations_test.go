package ready

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goproctree/go-proctree/proctree"
)

func TestAConnectionMustStayOpen(t *testing.T) {
	for hangsUpAfter, counts := range map[time.Duration]bool{0: false, 99 * time.Millisecond: false, 101 * time.Millisecond: true} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			defer time.AfterFunc(hangsUpAfter, func() { far.Close() }).Stop()
			if err := checkOpen(near); (err == nil) != counts {
				t.Errorf("a hang-up after %v gives %v", hangsUpAfter, err)
			}
		})
	}
}

func TestAStrangerHasThreeSecondsToLeave(t *testing.T) {
	const slack = 100 * time.Millisecond // between two probes
	for _, c := range []struct {
		comes, leaves, want time.Duration
		ready               bool
	}{
		{0, 2900 * time.Millisecond, 2900 * time.Millisecond, true},
		{0, time.Hour, 3 * time.Second, false},
		{time.Minute, time.Hour, time.Minute + 3*time.Second, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := poll(t.Context(), func() error {
				switch now := time.Since(began); {
				case now < c.comes:
					return errNoListener
				case now < c.leaves:
					return &strangerError{}
				}
				return nil
			})
			if took := time.Since(began); (err == nil) != c.ready || (took-c.want).Abs() > slack {
				t.Errorf("%+v: got %v after %v", c, err, took)
			}
		})
	}
}

func TestTheEndOfAWaitNamesTheObstacle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := poll(ctx, func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return errHangsUp
		})
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "hangs up") {
			t.Errorf("got %v", err)
		}
	})
}

// A crashed tree has a root that has failed. It is over when the channel is closed.
type crashed chan struct{}

func (crashed) WaitRoot(context.Context) (proctree.Exit, error) { return proctree.Exit{Code: 7}, nil }
func (c crashed) Done() <-chan struct{}                         { return c }

func TestAFailedRootsOutputIsAwaitedBriefly(t *testing.T) {
	for overAfter, want := range map[time.Duration]time.Duration{time.Millisecond: time.Millisecond, time.Hour: 200 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			tree, began := make(crashed), time.Now()
			defer time.AfterFunc(overAfter, func() { close(tree) }).Stop()
			if err := awaitDeath(t.Context(), tree); err == nil || time.Since(began) != want {
				t.Errorf("a tree that is over after %v gives %v after %v", overAfter, err, time.Since(began))
			}
		})
	}
}
