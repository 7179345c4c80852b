package exec

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
)

// An openFile is the name that /proc gives an open file in every process that has
// it. Unlike a stat, reading that cannot block on a file system.
type openFile string

func identify(f *os.File) openFile {
	name, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(f.Fd())))
	return openFile(name)
}

// mayBeHeldBy is false only if the process surely does not have the file open.
func (f openFile) mayBeHeldBy(pid int) bool {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name, _ := os.Readlink(dir + entry.Name()); openFile(name) == f {
			return true
		}
	}
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}
