//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package procinfo

import "errors"

// Describe can tell nothing here.
func Describe(pid int) (Info, bool) { return Info{Pid: pid}, true }

// Program returns the Name.
func Program(info Info) string { return info.Name }

// UsageOf fails.
func UsageOf([]int) (map[int]Usage, error) { return nil, errors.ErrUnsupported }

// MemoryShare returns resident.
func MemoryShare(_ int, resident int64) int64 { return resident }
