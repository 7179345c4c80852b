package describe

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
)

// Program returns the name of the file that a process runs, or "?". Unlike its
// Name on Linux, the process cannot change that.
func Program(info Info) string {
	if runtime.GOOS != "linux" {
		return info.Name
	}
	path, err := os.Readlink("/proc/" + strconv.Itoa(info.Pid) + "/exe")
	if err != nil {
		return "?"
	}
	return filepath.Base(path)
}
