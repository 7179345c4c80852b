package describe

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// maxKernelName is the length at which Linux cuts a program's name.
const maxKernelName = 15

// Process describes pid. It reports false if the process has exited.
func Process(pid int) (Info, bool) {
	entry, err := proctable.System.Lookup(pid)
	if err != nil || entry.Dead {
		return Info{Pid: pid}, !entry.Dead && !proctable.Gone(err)
	}
	info := Info{
		Pid:     pid,
		Parent:  entry.Parent,
		Name:    entry.Name,
		Started: time.Now().Add(-time.Duration(proctable.Age(entry.ID))),
	}
	if line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline"); len(line) > 0 {
		info.Args = strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
		if base := filepath.Base(info.Args[0]); len(info.Name) == maxKernelName && strings.HasPrefix(base, info.Name) {
			info.Name = base
		}
	}
	return info, true
}
