//go:build unix && !darwin && !freebsd && !(linux && (amd64 || arm64))

package signals

// resetProfiling does nothing on this system, where Go discards SIGPROF.
func resetProfiling() {}
