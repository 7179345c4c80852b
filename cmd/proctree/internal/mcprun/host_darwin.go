package mcprun

import "golang.org/x/sys/unix"

// findHost returns the process at the other end of stdin if that is a socket, as
// Node makes it, and otherwise 0.
func findHost() int {
	pid, err := unix.GetsockoptInt(0, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	if err != nil {
		return 0
	}
	return pid
}
