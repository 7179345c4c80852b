//go:build !(darwin || freebsd || linux || netbsd || openbsd)

package busy

import "os"

// A Watch learns nothing here.
type Watch struct{}

// New returns the only Watch.
func New([]*os.File) Watch { return Watch{} }

// Working returns none.
func (*Watch) Working([]int) []int { return nil }

// Interrupted is false.
func Interrupted([]int, bool) bool { return false }
