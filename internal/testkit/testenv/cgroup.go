package testenv

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// A Cgroup is a cgroup v2 below the caller's own.
type Cgroup struct {
	Dir string
}

// MakeCgroup makes an empty cgroup, which the caller removes.
func MakeCgroup() (*Cgroup, error) {
	own := witness.Cgroup(os.Getpid())
	if own == "" {
		return nil, errors.New("no cgroup v2 is mounted")
	}
	dir, err := os.MkdirTemp(own, "test-")
	if err != nil {
		return nil, err
	}
	return &Cgroup{Dir: dir}, os.Chmod(dir, 0o755)
}

// Below returns the cgroups below c, parents first.
func (c *Cgroup) Below() (dirs []string) {
	_ = filepath.WalkDir(c.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != c.Dir {
			dirs = append(dirs, path)
		}
		return nil // a cgroup may go while we look
	})
	return dirs
}

// Populated reports whether any process is alive in c or below it.
func (c *Cgroup) Populated() bool {
	events, _ := os.ReadFile(filepath.Join(c.Dir, "cgroup.events"))
	return bytes.Contains(events, []byte("populated 1"))
}

// Processes returns the processes in c and below it.
func (c *Cgroup) Processes() (procs []witness.Process) {
	for _, dir := range append(c.Below(), c.Dir) {
		list, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
		for field := range strings.FieldsSeq(string(list)) {
			pid, _ := strconv.Atoi(field)
			if p := witness.Watch(pid); witness.Cgroup(pid) == dir {
				procs = append(procs, p.Described())
			}
		}
	}
	return procs
}

// Remove kills what is in c, and removes it and the cgroups below it.
func (c *Cgroup) Remove() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), witness.Patience)
	defer cancel()
	_ = witness.Poll(ctx, func() bool {
		for _, p := range c.Processes() {
			_ = p.Kill() // a survivor fails the removal
		}
		for _, dir := range slices.Backward(c.Below()) {
			_ = os.Remove(dir) // and so does a cgroup that stays
		}
		if err = os.Remove(c.Dir); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return err == nil
	})
	return err
}
