package footprint

import (
	"errors"
	"strconv"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// share returns the process's part of the resident memory that no file backs. A
// cgroup, too, gives up cached files before it kills. Where the kernel does not
// tell, all of its resident memory counts.
func share(pid int, resident int64) int64 {
	var buf [2048]byte
	text, err := rawfile.Read("/proc/"+strconv.Itoa(pid)+"/smaps_rollup", buf[:0])
	if errors.Is(err, syscall.ESRCH) {
		return 0
	}
	kilobytes := cgroupfs.Value(text, "Pss:") - cgroupfs.Value(text, "Pss_File:")
	if err != nil || kilobytes == 0 {
		return resident
	}
	return kilobytes << 10
}
