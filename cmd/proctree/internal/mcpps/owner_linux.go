package mcpps

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// isOurs reports whether pid is this user's. Root may signal others too.
func isOurs(pid int) bool {
	var stat unix.Stat_t
	return unix.Stat("/proc/"+strconv.Itoa(pid), &stat) == nil && int(stat.Uid) == os.Geteuid()
}
