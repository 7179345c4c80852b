//go:build unix

package signals

import (
	"os"
	"slices"
	"syscall"
	"testing"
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
