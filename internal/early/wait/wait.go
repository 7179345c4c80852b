// Package wait holds the bounded waits that the host and its helpers share.
package wait

import (
	"context"
	"time"
)

// Ended is a context that has ended. It makes a wait a test.
var Ended = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// Closed reports whether done is closed.
func Closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// For waits for done, or returns ctx's error. If both have come, done wins.
func For(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
	case <-ctx.Done():
	}
	if Closed(done) {
		return nil
	}
	return ctx.Err()
}

// AtMost waits up to limit for done, and reports whether it came.
func AtMost(limit time.Duration, done <-chan struct{}) bool {
	if Closed(done) {
		return true
	}
	select {
	case <-done:
	case <-time.After(limit):
	}
	return Closed(done)
}

// Run calls f and waits up to limit for it. If it reports false, f runs on.
func Run(limit time.Duration, f func()) bool { return AtMost(limit, Go(f)) }

// Go calls f on a new goroutine, and closes the channel when it returns.
func Go(f func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	return done
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
