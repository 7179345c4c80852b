package report

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
)

// packageField in a report's name stands for the working directory, which under
// go test -exec is the package's.
const packageField = "{package}"

// A File is where a report will go. A nil *File is nowhere.
type File struct {
	name   string      // as the user wrote it
	stream *os.File    // a pipe, a device or our own output, written in place
	path   string      // otherwise the file to replace, with links resolved
	old    fs.FileInfo // of that file, if it exists
}

// Open checks that a report can be written to name, and changes no file.
func Open(name string) (*File, error) {
	if name == "" {
		return nil, nil
	}
	if strings.Contains(name, packageField) {
		dir, err := os.Getwd()
		if err != nil {
			return nil, fmt.Errorf("cannot name the report: %w", err)
		}
		name = strings.ReplaceAll(name, packageField, packageName(dir))
	}
	f := &File{name: name}
	return f, f.explain(f.prepare())
}

// packageName is dir's last element, and a hash that tells it from its namesakes.
func packageName(dir string) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(dir))
	return fmt.Sprintf("%s-%08x", strings.Trim(filepath.Base(dir), `/\`), hash.Sum32())
}

func (f *File) prepare() (err error) {
	// macOS gives these a device of their own, so SameFile cannot know them.
	switch filepath.Clean(f.name) {
	case "/dev/stdout", "/dev/fd/1":
		f.stream = os.Stdout
		return nil
	case "/dev/stderr", "/dev/fd/2":
		f.stream = os.Stderr
		return nil
	}
	f.old, err = os.Stat(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	default:
		for _, own := range []*os.File{os.Stdout, os.Stderr} {
			if info, err := own.Stat(); err == nil && os.SameFile(info, f.old) {
				f.stream = own
				return nil
			}
		}
		existing, err := os.OpenFile(f.name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		if !f.old.Mode().IsRegular() || runtime.GOOS != "linux" && filepath.Dir(f.name) == "/dev/fd" {
			f.stream = existing
			return nil
		}
		existing.Close()
	}
	f.path = followLinks(f.name)
	if err := checkReplaceable(f.path); err != nil {
		return err
	}

	// The draft is not kept for later: the tree would find it among its files.
	draft, err := f.createDraft()
	if err != nil {
		return err
	}
	return errors.Join(draft.Close(), os.Remove(draft.Name()))
}

// followLinks resolves name's last element, even if the target is yet to be made.
func followLinks(name string) string {
	const most = 40 // os.Stat has already refused a loop
	for range most {
		target, err := os.Readlink(name)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(name)
			target = dir + target
		}
		name = target
	}
	return name
}

func (f *File) createDraft() (*os.File, error) {
	dir, _ := filepath.Split(f.path)
	mode := fs.FileMode(0o666)
	if f.old != nil {
		mode = f.old.Mode().Perm()
	}
	return os.OpenFile(fmt.Sprintf("%s.proctree-report-%x", dir, rand.Uint64()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// IsStream reports whether the report is written in place, where a reader can block it.
func (f *File) IsStream() bool { return f != nil && f.stream != nil }

// Write stores r whole, or leaves the file as it was.
func (f *File) Write(r Report) error {
	switch {
	case f == nil:
		return nil
	case f.IsStream():
		return f.explain(console.PrintJSON(f.stream, r))
	}
	draft, err := f.createDraft()
	if err != nil {
		return f.explain(err)
	}
	if err = errors.Join(console.PrintJSON(draft, r), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), f.path)
	}
	if err != nil {
		os.Remove(draft.Name())
	}
	return f.explain(err)
}

// explain names the user's path in place of the draft's.
func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write the report to %s: %w", f.name, err)
}
