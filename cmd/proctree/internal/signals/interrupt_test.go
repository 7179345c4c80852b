//go:build unix

package signals

import (
	"os"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestSkipEchoesKeepsOtherSignals(t *testing.T) {
	signals := make(chan os.Signal, 4)
	for _, sig := range []os.Signal{syscall.SIGTERM, syscall.SIGCONT, syscall.SIGTERM, syscall.SIGINT} {
		signals <- sig
	}
	got := SkipEchoes(signals, syscall.SIGTERM)
	if want := []os.Signal{syscall.SIGCONT, syscall.SIGINT}; !slices.Equal(got, want) || len(signals) > 0 {
		t.Errorf("got %v with %d waiting, want %v and none", got, len(signals), want)
	}
}

// GNU timeout signals its child, and then the process group that the child is in.
func TestOnlyAPromptCopyIsAnEcho(t *testing.T) {
	for gap, want := range map[time.Duration]int{39 * time.Millisecond: 1, 41 * time.Millisecond: 2} {
		synctest.Test(t, func(t *testing.T) {
			caught, requests := make(chan os.Signal, 2), make(chan os.Signal, 2)
			defer close(caught)
			go relayWithoutEchoes(caught, requests)
			caught <- syscall.SIGTERM
			time.Sleep(gap)
			caught <- syscall.SIGTERM
			time.Sleep(time.Second)
			if len(requests) != want {
				t.Errorf("copies %v apart made %d requests, want %d", gap, len(requests), want)
			}
		})
	}
}
