// Package imitation tests what is particular to macOS, on each variant of the
// imitation in internal/testkit/macos, and measures the published score:
//
//	go test -tags imitatemacos -v -run Score ./internal/suites/imitation -trials 20
package imitation
