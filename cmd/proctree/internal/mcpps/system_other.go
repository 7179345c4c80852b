//go:build !darwin && !linux

package mcpps

// The system does not say which processes share a pipe.

func adoptDetached([]*running, map[int]int64) {}
func findHolders([]*running)                  {}

// isOurs adds nothing here to isStrangers.
func isOurs(int) bool { return true }
