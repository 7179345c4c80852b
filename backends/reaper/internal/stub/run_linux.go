//go:build amd64 || arm64

package stub

// Supported reports whether this architecture has a stub.
const Supported = true

// run makes the calls from first on. It keeps its state in registers, so a clone
// that shares the caller's stack can carry on in it, provided that it never returns.
func run(first *step)
