// Package bench measures the library beside its peers. Run scripts/bench.
//
// Each benchmark alternates between the two, so that both see the same machine,
// and reports the medians and their ratio.
package bench
