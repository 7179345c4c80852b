// Package cgroupfs signals, kills and removes a cgroup v2 directory and those
// below it.
//
// Helper processes use this package, so it may import only what package helper
// may.
package cgroupfs

import (
	"errors"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// Dir is the path of a cgroup. Signal needs its last element to be unique on
// the machine.
type Dir string

// Error is a failure on one of a cgroup's files.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Missing reports whether err says that a cgroup or its file does not exist.
func Missing(err error) bool { return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENODEV) }

// Path returns the path of one of the cgroup's files or children.
func (d Dir) Path(name string) string { return string(d) + "/" + name }

// Name returns the last element of the path.
func (d Dir) Name() string {
	names := elements(string(d))
	return names[len(names)-1]
}

// Parent returns the cgroup above d.
func (d Dir) Parent() Dir { return d[:len(d)-len(d.Name())-1] }

func elements(path string) (names []string) {
	start := 0
	for i := range len(path) {
		if path[i] == '/' {
			names, start = append(names, path[start:i]), i+1
		}
	}
	return append(names, path[start:])
}

// Read returns the content of one of the cgroup's files.
func (d Dir) Read(file string) ([]byte, error) {
	text, err := rawfile.Read(d.Path(file), nil)
	return text, wrap(d.Path(file), err)
}

// Write writes one of the cgroup's files.
func (d Dir) Write(file, text string) error {
	return wrap(d.Path(file), rawfile.Write(d.Path(file), text))
}

// Value reads one of the cgroup's files and returns [Value] of it.
func (d Dir) Value(file, key string) (int64, error) {
	text, err := d.Read(file)
	return Value(text, key), err
}

// Value returns the number after key in a file of "key number" lines, or 0. The
// empty key stands for a file that holds just a number.
func Value(text []byte, key string) int64 {
	for word := []byte{}; string(word) != key; {
		if word, text = rawfile.NextWord(text); len(word) == 0 {
			return 0
		}
	}
	word, _ := rawfile.NextWord(text)
	n, _ := rawfile.Number(word)
	return n
}

// Populated reports whether any process in or below the cgroup is alive.
func (d Dir) Populated() (bool, error) {
	n, err := d.Value("cgroup.events", "populated")
	if Missing(err) {
		err = nil
	}
	return n != 0, err
}

// OwnPids returns the processes in the cgroup itself.
func (d Dir) OwnPids() ([]int, error) {
	text, err := d.Read("cgroup.procs")
	if Missing(err) || errors.Is(err, syscall.EOPNOTSUPP) { // a threaded cgroup's are listed by its domain
		return nil, nil
	}
	var pids []int
	for word, rest := rawfile.NextWord(text); len(word) > 0; word, rest = rawfile.NextWord(rest) {
		if pid, _ := rawfile.Number(word); pid > 0 { // 0 is a process of another pid namespace
			pids = append(pids, int(pid))
		}
	}
	return pids, err
}

// Pids returns the processes in and below the cgroup.
func (d Dir) Pids() ([]int, error) {
	var all []int
	err := d.walk(func(dir Dir) error {
		pids, err := dir.OwnPids()
		all = append(all, pids...)
		return err
	})
	slices.Sort(all)
	return slices.Compact(all), err
}

// MoveAll moves every process in and below the cgroup to another. It repeats
// until none is left alive, because processes may fork as they are moved, and
// the kernel leaves one that is exiting where it is.
func (d Dir) MoveAll(to Dir) error { return d.move(to, d.Pids) }

// Vacate is MoveAll for processes that are let go. It fails if they have made
// cgroups below d, which they may be relying on.
func (d Dir) Vacate(to Dir) error {
	return d.move(to, func() ([]int, error) {
		if children, _ := d.children(); len(children) > 0 {
			if populated, _ := d.Populated(); populated {
				return nil, wrap(string(d), syscall.EBUSY)
			}
		}
		return d.OwnPids()
	})
}

func (d Dir) move(to Dir, list func() ([]int, error)) error {
	for round := range 100 { // five seconds in all
		rawfile.Sleep(time.Duration(round) * time.Millisecond)
		pids, err := list()
		if err != nil {
			return err
		}
		for _, pid := range pids {
			if err := to.Write("cgroup.procs", strconv.Itoa(pid)); err != nil && !proctable.Gone(err) {
				return err
			}
		}
		if populated, err := d.Populated(); !populated {
			return err
		}
	}
	return wrap(string(d), syscall.EBUSY)
}

// Remove removes the empty cgroup and those below it.
func (d Dir) Remove() error {
	err := d.rmdir()
	for try := 0; errors.Is(err, syscall.EBUSY) && try < 20; try++ {
		rawfile.Sleep(time.Duration(try) * time.Millisecond) // the last exit may still be under way
		err = d.walk(Dir.rmdir)
	}
	return err
}

func (d Dir) rmdir() error {
	if err := syscall.Rmdir(string(d)); !Missing(err) {
		return wrap(string(d), err)
	}
	return nil
}

// walk visits the cgroups below d, and then d. It goes on after a failure.
func (d Dir) walk(visit func(Dir) error) error {
	var first error
	children, err := d.children()
	if !Missing(err) {
		first = wrap(string(d), err)
	}
	for _, child := range children {
		if err := child.walk(visit); first == nil {
			first = err
		}
	}
	if err := visit(d); first == nil {
		first = err
	}
	return first
}

func (d Dir) children() ([]Dir, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(string(d), &stat); err != nil || stat.Nlink == 2 { // each child adds a link
		return nil, err
	}
	names, err := rawfile.List(string(d))
	var children []Dir
	for _, name := range names {
		if syscall.Lstat(d.Path(name), &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFDIR {
			children = append(children, Dir(d.Path(name)))
		}
	}
	return children, err
}

func wrap(path string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Path: path, Err: err}
}
