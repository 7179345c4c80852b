package exec

import (
	"os"
	"slices"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// An openFile is the name that /proc gives an open file in every process that has
// it. Unlike a stat, reading that cannot block on a file system.
type openFile string

func identify(f *os.File) openFile {
	d, _ := proctable.DescriptorAt(os.Getpid(), int(f.Fd()))
	return openFile(d.Link)
}

// mayBeHeldBy is false only if the process surely does not have the file open.
func (f openFile) mayBeHeldBy(pid int) bool {
	open, err := proctable.Descriptors(pid)
	return err != nil && len(open) == 0 || slices.ContainsFunc(open, func(d proctable.Descriptor) bool { return openFile(d.Link) == f })
}
