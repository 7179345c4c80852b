package cgroupv2

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// maxKeeping is how many cgroups at once may keep files open.
const maxKeeping = 8

var keeping atomic.Int32

// openFiles reads a cgroup's short files. A spare keeps them open, since opening is
// most of the cost.
type openFiles struct {
	mu   sync.Mutex
	kept map[string]rawfile.FD // nil unless keep has had its way
}

func (f *openFiles) keep() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.kept != nil {
		return
	}
	if keeping.Add(1) > maxKeeping {
		keeping.Add(-1)
		return
	}
	f.kept = map[string]rawfile.FD{}
}

// read returns the first lines of a file.
func (f *openFiles) read(dir cgroupfs.Dir, name string) (text []byte, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fd, open := f.kept[name]
	if !open {
		if fd, err = rawfile.Open(dir.Path(name), unix.O_RDONLY); err != nil {
			return nil, &cgroupfs.Error{Path: dir.Path(name), Err: err}
		}
		if f.kept == nil {
			defer fd.Close()
		} else {
			f.kept[name] = fd
		}
	}
	text = make([]byte, 64)
	n, err := unix.Pread(int(fd), text, 0)
	if err != nil {
		return nil, &cgroupfs.Error{Path: dir.Path(name), Err: err}
	}
	return text[:n], nil
}

func (f *openFiles) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, fd := range f.kept {
		fd.Close()
	}
	if f.kept != nil {
		f.kept = nil
		keeping.Add(-1)
	}
}
