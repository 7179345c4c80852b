//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package describe

// Process can tell nothing here.
func Process(pid int) (Info, bool) { return Info{Pid: pid}, true }
