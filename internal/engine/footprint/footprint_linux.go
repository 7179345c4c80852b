package footprint

import (
	"strconv"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// share returns the process's part of the resident memory that no file backs. A
// cgroup, too, gives up cached files before it kills. Where the kernel does not
// tell, all of its resident memory counts.
func share(pid int, resident int64) int64 {
	var buf [2048]byte
	text, err := rawfile.Read("/proc/"+strconv.Itoa(pid)+"/smaps_rollup", buf[:0])
	kilobytes := cgroupfs.Value(text, "Pss:") - cgroupfs.Value(text, "Pss_File:")
	if err == nil && kilobytes != 0 {
		return kilobytes << 10
	}
	if entry, err := proctable.System.Lookup(pid); err == nil || proctable.Gone(err) {
		return entry.Resident // nothing, if it has exited meanwhile
	}
	return resident
}
