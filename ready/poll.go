package ready

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// A probe looks once, and returns what stands in the way. Several calls may be under way
// at a time. Once ctx has ended it only does what takes no waiting.
type probe func(ctx context.Context) error

// poll probes until nothing stands in the way, a stranger stays, or ctx ends.
//
// No try is given up, since a slow answer cannot be told from none. The next one begins
// a pause after any has ended, or else after answerWait for each that is under way.
func poll(ctx context.Context, try probe) error {
	var tries sync.WaitGroup
	defer tries.Wait()
	polling, cancel := context.WithCancel(context.WithoutCancel(ctx)) // so that no result is ctx's error
	defer cancel()

	var (
		results   = make(chan error)
		underWay  int
		obstacle  error     // the latest
		asked     time.Time // when the first try since then began, or zero
		unopposed = time.Now()
		pause     = firstPause
		next      = time.After(0)
	)
	for {
		select {
		case <-next:
			tries.Go(func() {
				select {
				case results <- try(polling):
				case <-polling.Done():
				}
			})
			if asked.IsZero() {
				asked = time.Now()
			}
			underWay++
			next = time.After(time.Duration(underWay) * answerWait)
		case obstacle = <-results:
			if !isStranger(obstacle) {
				unopposed = time.Now()
			}
			if obstacle == nil || time.Since(unopposed) > strangerWait {
				return obstacle
			}
			underWay--
			asked, next, pause = time.Time{}, time.After(pause), min(pause*3/2, longestPause)
		case <-ctx.Done():
			switch last := try(ctx); { // the tree may have done its part, or died of a stranger, since the latest try
			case last == nil:
				return nil
			case !errors.Is(last, ctx.Err()):
				obstacle, asked = last, time.Time{}
			}
			return fmt.Errorf("%w (%s)", cause(ctx), reason(obstacle, asked))
		}
	}
}

func reason(obstacle error, asked time.Time) string {
	switch silence := time.Since(asked); {
	case obstacle == nil:
		return "no try has been answered"
	case asked.IsZero() || silence < answerWait:
		return obstacle.Error()
	default:
		return fmt.Sprintf("no try has been answered for %v; before that, %v", silence.Round(time.Second), obstacle)
	}
}

// cause is why ctx ended.
func cause(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return timeoutError{context.Cause(ctx)}
	}
	return context.Cause(ctx)
}

// A timeoutError matches both a deadline's error and its cause, and is in plain words.
type timeoutError struct{ cause error }

func (e timeoutError) Unwrap() []error { return []error{context.DeadlineExceeded, e.cause} }

func (e timeoutError) Error() string {
	return strings.Replace(e.cause.Error(), context.DeadlineExceeded.Error(), "time ran out", 1)
}
