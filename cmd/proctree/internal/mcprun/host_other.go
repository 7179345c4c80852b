//go:build !linux && !darwin && !windows

package mcprun

// findHost returns 0: only the end of stdin tells of the host's exit here.
func findHost() int { return 0 }
