//go:build unix && !linux && !darwin

package pty

// ignoredBy does not know, so an interactive shell gets its whole grace.
func ignoredBy(int) signalSet { return 0 }
