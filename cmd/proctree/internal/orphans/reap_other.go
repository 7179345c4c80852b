//go:build !linux

package orphans

// Reap does nothing: only Linux's containers make a command pid 1.
func (*Reaper) Reap() {}
