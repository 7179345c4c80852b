package ready

import (
	"cmp"
	"context"
	"errors"
	"net"
	"regexp"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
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
			err := poll(t.Context(), func(context.Context) error {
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

// answerAfter is a try that takes d.
func answerAfter(ctx context.Context, d time.Duration, answer error) error {
	return cmp.Or(wait.Sleep(ctx, d), ctx.Err(), answer)
}

func TestSlowTries(t *testing.T) {
	const never = time.Hour
	for name, c := range map[string]struct {
		deafUntil, takes, want time.Duration
		tries                  int32
	}{
		"the first is never answered": {time.Millisecond, 0, time.Second, 2},
		"the handler comes late":      {1500 * time.Millisecond, 0, 3 * time.Second, 3},
		"every answer is slow":        {0, 9500 * time.Millisecond, 9500 * time.Millisecond, 4},
		"late, and then slow":         {20 * time.Second, 10 * time.Second, 31 * time.Second, 8},
	} {
		synctest.Test(t, func(t *testing.T) {
			var tries, underWay atomic.Int32
			began := time.Now()
			err := poll(t.Context(), func(ctx context.Context) error {
				tries.Add(1)
				underWay.Add(1)
				defer underWay.Add(-1)
				if time.Since(began) < c.deafUntil {
					return answerAfter(ctx, never, nil)
				}
				return answerAfter(ctx, c.takes, nil)
			})
			if took := time.Since(began); err != nil || took != c.want || tries.Load() != c.tries || underWay.Load() != 0 {
				t.Errorf("%s: got %v after %v and %d tries, with %d left", name, err, took, tries.Load(), underWay.Load())
			}
		})
	}
}

func TestTheEndOfAWaitGivesTheLatestReason(t *testing.T) {
	refused, unwell := errors.New("refused"), errors.New("503")
	for _, c := range []struct {
		opens, takes time.Duration
		want         string
	}{
		{time.Second, time.Millisecond, `^time ran out \(503\)$`},
		{time.Second, 10 * time.Second, `^time ran out \(.*503\)$`},
		{time.Second, time.Hour, `^time ran out \(no try has been answered for 59s; before that, refused\)$`},
		{0, time.Hour, `^time ran out \(no try has been answered\)$`},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			began := time.Now()
			err := poll(ctx, func(ctx context.Context) error {
				if time.Since(began) < c.opens {
					return refused
				}
				return answerAfter(ctx, c.takes, unwell)
			})
			if !errors.Is(err, context.DeadlineExceeded) || !regexp.MustCompile(c.want).MatchString(err.Error()) {
				t.Errorf("%+v: got %v", c, err)
			}
		})
	}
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
