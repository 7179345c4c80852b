//go:build !amd64 && !arm64

package stub

// Supported reports whether this architecture has a stub.
const Supported = false

func run(*step) {}
