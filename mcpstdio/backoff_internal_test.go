package mcpstdio

import (
	"testing"
	"time"
)

func TestDelayDoublesWithJitterUpToItsCap(t *testing.T) {
	r, err := Restart{}.withDefaults()
	if err != nil {
		t.Fatal(err)
	}
	for restarts, most := range map[int]time.Duration{
		0: 500 * time.Millisecond, 1: time.Second, 5: 16 * time.Second, 6: 30 * time.Second, 40: 30 * time.Second, 1000: 30 * time.Second,
	} {
		seen := make(map[time.Duration]bool)
		for range 100 {
			d := r.delay(restarts)
			if seen[d] = true; d < most/2 || d > most {
				t.Fatalf("after %d restarts the delay is %v, want %v to %v", restarts, d, most/2, most)
			}
		}
		if len(seen) < 50 {
			t.Errorf("after %d restarts, only %d of 100 delays differ", restarts, len(seen))
		}
	}
}
