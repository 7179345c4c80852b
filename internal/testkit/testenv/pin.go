package testenv

import (
	"slices"
	"strings"
	"sync"
	"testing"
)

// pins maps the name of a top-level test to the features that it may lack.
var pins sync.Map

// MayLackOnly pins what the driver under test may lack, for the top-level test t
// and its subtests. Any other feature that it has lost then fails a case of the
// conformance suite, which would otherwise skip.
func MayLackOnly(t testing.TB, features ...string) {
	pins.Store(t.Name(), features)
	t.Cleanup(func() { pins.Delete(t.Name()) })
}

func pinOf(t testing.TB) (features []string, pinned bool) {
	top, _, _ := strings.Cut(t.Name(), "/")
	found, _ := pins.Load(top)
	features, pinned = found.([]string)
	return features, pinned
}

// Pinned reports whether t runs under [MayLackOnly], as our own backends do.
func Pinned(t testing.TB) bool {
	_, pinned := pinOf(t)
	return pinned
}

// Lacks ends a test that needs a feature which its driver lacks. It skips t, or
// fails t if [MayLackOnly] does not allow that.
func Lacks(t testing.TB, feature, reason string) {
	t.Helper()
	if allowed, pinned := pinOf(t); pinned && !slices.Contains(allowed, feature) {
		t.Fatalf("the driver has lost %s: %s", feature, reason)
	}
	t.Skip(reason)
}
