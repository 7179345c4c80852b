package witness

import (
	"context"
	"testing"
	"time"
)

// Patience guards a test against a hang. It is well short of a fixture's
// lifetime, so that a survivor's own end is never taken for a kill.
const Patience = 25 * time.Second

// Gone fails t unless all of procs are dead at this moment.
func Gone(t testing.TB, procs ...Process) {
	t.Helper()
	if living := Living(procs...); len(living) > 0 {
		t.Errorf("still alive: %v", living)
	}
}

// AwaitGone fails t unless all of procs die within [Patience].
func AwaitGone(t testing.TB, procs ...Process) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if Poll(ctx, func() bool { return len(Living(procs...)) == 0 }) != nil {
		t.Errorf("still alive after %v: %v", Patience, Living(procs...))
	}
}

// Alive fails t unless all of procs are alive at this moment.
func Alive(t testing.TB, procs ...Process) {
	t.Helper()
	for _, p := range procs {
		if !p.Alive() {
			t.Errorf("%v is dead, want it alive", p)
		}
	}
}

// Eventually stops the test unless done returns true within [Patience]. what
// completes the sentence "gave up waiting for".
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if Poll(ctx, done) != nil {
		t.Fatalf("gave up waiting for %s after %v", what, Patience)
	}
}
