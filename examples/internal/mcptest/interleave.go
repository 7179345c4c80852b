package mcptest

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// Interleave runs each of rivals once in each of b's iterations, and returns the
// median time of each in nanoseconds.
func Interleave(b *testing.B, rivals ...func()) (medians []float64) {
	times := make([][]time.Duration, len(rivals))
	order := rand.New(rand.NewPCG(1, 2)) // strict turns could fall in step with the garbage collector
	for b.Loop() {
		for _, i := range order.Perm(len(rivals)) {
			began := time.Now()
			rivals[i]()
			times[i] = append(times[i], time.Since(began))
		}
	}
	b.ReportMetric(0, "ns/op") // it would be the sum of all
	for _, took := range times {
		medians = append(medians, Median(took))
	}
	return medians
}

// Median sorts times, and returns the middle one in nanoseconds.
func Median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}
