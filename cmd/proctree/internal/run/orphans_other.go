//go:build !linux

package run

// reap does nothing: only Linux's containers make a command pid 1.
func (*orphanReaper) reap() {}
