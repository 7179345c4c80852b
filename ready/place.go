package ready

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// maxSocketPath is the longest path that fits in every system's socket address.
const maxSocketPath = 103

// A place is where a file: or unix: condition looks.
type place struct {
	Condition // with its path resolved
	tree      *engine.Tree
	old       fs.FileInfo // what was there before the start and does not count, or nil
}

// locate resolves the path in the root's directory. If the root is yet to start, it notes what is there.
func (p *place) locate(root *driver.Spec, early bool) {
	if p.kind == "unix" && p.path[0] == '@' && runtime.GOOS == "linux" { // an abstract socket has no file
		return
	}
	if !filepath.IsAbs(p.path) && !os.IsPathSeparator(p.path[0]) {
		dir, _ := filepath.Abs(root.Dir) // if the host's directory has no name, "" still means it
		p.path = filepath.Join(dir, p.path)
	}
	if early && !p.anyOwner {
		p.old, _ = os.Stat(p.path)
	}
}

func (p *place) isOld(now fs.FileInfo) bool {
	return p.old != nil && os.SameFile(p.old, now) && p.old.ModTime().Equal(now.ModTime()) && p.old.Size() == now.Size()
}

func (p *place) probeFile(context.Context) error {
	now, err := os.Stat(p.path)
	if err == nil && p.isOld(now) {
		return errors.New("the file has not changed since before the start; if that is meant, wait for " + anyPrefix + p.String())
	}
	return err
}

// probeSocket judges the listener by its pid. Where that is not known, or it has left
// the socket to a daemon, the socket's file must be new.
func (p *place) probeSocket(context.Context) error {
	conn, err := dialSocket(p.path)
	if err != nil {
		return err
	}
	defer conn.Close()
	if p.anyOwner {
		return nil
	}
	pid := listenerPid(conn)
	if members, err := memberPids(p.tree); err == nil && pid != 0 {
		if slices.Contains(members, pid) {
			return nil
		}
		for _, living := range engine.Describe([]int{pid}) {
			return &strangerError{p.Condition, "process " + living.String()}
		}
	}
	if now, err := os.Stat(p.path); err == nil && p.isOld(now) {
		return &strangerError{p.Condition, "an earlier process"}
	}
	return nil
}

// dialSocket never waits: a full queue is an error. It reaches a long path, which the
// server may have bound from within its directory, through a link.
func dialSocket(path string) (*net.UnixConn, error) {
	if len(path) > maxSocketPath && filepath.IsAbs(path) {
		if _, err := os.Stat(path); err != nil {
			return nil, err
		}
		if dir, err := os.MkdirTemp("", "ready"); err == nil {
			defer os.RemoveAll(dir)
			if link := filepath.Join(dir, "s"); os.Symlink(path, link) == nil {
				path = link
			}
		}
	}
	return net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
}
