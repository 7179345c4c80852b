//go:build !linux

package run

// reapOrphans does nothing: only Linux's containers make a command pid 1.
func reapOrphans() {}
