package cgroupv2

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/backend/cgroup"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// A tree's cgroup has this extended attribute, set once its host holds a lock on
// the directory. So one that has it and is not locked has lost its host.
const ownedAttribute = "user.proctree"

// An ownedCgroup is a cgroup that this host has made.
type ownedCgroup struct {
	dir       cgroupfs.Dir
	fd        rawfile.FD   // holds the lock
	enclosing cgroupfs.Dir // the tree that it is linked to, or ""

	files openFiles

	user       int // who made it
	attributes int // the length of the list of its extended attributes at first
}

func makeCgroup(dir cgroupfs.Dir) (*ownedCgroup, error) {
	if err := cgroup.Make(dir); err != nil {
		return nil, err
	}
	fd, err := rawfile.Open(string(dir), unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, errors.Join(os.NewSyscallError("open "+string(dir), err), dir.Remove())
	}
	if unix.Flock(int(fd), unix.LOCK_EX|unix.LOCK_NB) == nil {
		_ = unix.Fsetxattr(int(fd), ownedAttribute, []byte{1}, 0) // without it, nobody else removes the cgroup
	}
	attributes, _ := unix.Flistxattr(int(fd), nil)
	return &ownedCgroup{dir: dir, fd: fd, user: os.Geteuid(), attributes: attributes}, nil
}

func (c *ownedCgroup) close() {
	c.files.close()
	c.fd.Close()
}

// link makes the cgroup part of the tree whose cgroup holds this host, if there
// is one. That tree's kill would take the host and its guard together.
func (c *ownedCgroup) link() {
	own, _ := cgroup.Own()
	for dir := string(own); len(dir) > 1; dir = filepath.Dir(dir) {
		if marker.OfCgroup(filepath.Base(dir)) == "" {
			continue
		}
		// It fails where the enclosing tree is another user's.
		if !strings.HasPrefix(string(c.dir), dir+"/") && cgroupfs.Dir(dir).Link(c.dir) == nil {
			c.enclosing = cgroupfs.Dir(dir)
		}
		return
	}
}

func (c *ownedCgroup) unlink() {
	if c.enclosing != "" {
		c.enclosing.Unlink(c.dir)
	}
}

// sweepRest is how many times its own length a sweep is followed by none, up to a minute.
const sweepRest = 100

var sweeps struct {
	sync.Mutex
	parent cgroupfs.Dir
	next   time.Time
}

// removeAbandoned removes the empty cgroups in parent whose hosts were killed
// together with their guards.
func removeAbandoned(parent cgroupfs.Dir) {
	if !sweeps.TryLock() {
		return
	}
	defer sweeps.Unlock()
	began := time.Now()
	if parent == sweeps.parent && began.Before(sweeps.next) {
		return
	}
	names, _ := rawfile.List(string(parent))
	for _, name := range names {
		if dir := cgroupfs.Dir(parent.Path(name)); marker.OfCgroup(name) != "" && abandoned(dir) {
			_ = dir.Remove()
		}
	}
	sweeps.parent, sweeps.next = parent, began.Add(min(sweepRest*time.Since(began), time.Minute))
}

func abandoned(dir cgroupfs.Dir) bool {
	fd, err := rawfile.Open(string(dir), unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return false
	}
	defer fd.Close()
	if _, err := unix.Fgetxattr(int(fd), ownedAttribute, nil); err != nil || unix.Flock(int(fd), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return false
	}
	populated, err := dir.Populated()
	return err == nil && !populated
}
