package run

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/internal/stream"
)

// packageField in a report's name stands for the working directory and the program.
const packageField = "{package}"

// A reportFile is where a report will go. A nil *reportFile is nowhere.
type reportFile struct {
	name   string   // as the user wrote it
	stream *os.File // a pipe, a device or our own output, written in place
	path   string   // otherwise the file to make, with links resolved
}

// openReport checks that the report of command can be written to name. It removes the
// file that is there, so that a run that is killed leaves no earlier run's report.
func openReport(name string, command []string) (*reportFile, error) {
	if name == "" {
		return nil, nil
	}
	if strings.Contains(name, packageField) {
		dir, err := os.Getwd()
		if err != nil {
			return nil, fmt.Errorf("cannot name the report: %w", err)
		}
		name = strings.ReplaceAll(name, packageField, packageName(dir, command))
	}
	f := &reportFile{name: name}
	return f, f.explain(f.prepare())
}

// packageName is dir's last element, and a hash that tells it from its namesakes
// and command from the others that run there. Flags do not count.
func packageName(dir string, command []string) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(dir))
	if !slices.ContainsFunc(command, isBuiltByGo) {
		for _, word := range command {
			if !strings.HasPrefix(word, "-") {
				_, _ = hash.Write([]byte("\x00" + filepath.Clean(word)))
			}
		}
	}
	return fmt.Sprintf("%s-%08x", strings.Trim(filepath.Base(dir), `/\`), hash.Sum32())
}

// isBuiltByGo reports whether path is in the go command's temporary directory. Such
// a binary has a new path each time, and is the only one of its package.
func isBuiltByGo(path string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' }), func(element string) bool {
		return strings.TrimRight(element, "0123456789") == "go-build"
	})
}

func (f *reportFile) prepare() error {
	// macOS gives these a device of their own, so SameFile cannot know them.
	switch filepath.Clean(f.name) {
	case "/dev/stdout", "/dev/fd/1":
		f.stream = os.Stdout
		return nil
	case "/dev/stderr", "/dev/fd/2":
		f.stream = os.Stderr
		return nil
	}
	old, err := os.Stat(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	default:
		for _, own := range []*os.File{os.Stdout, os.Stderr} {
			if info, err := own.Stat(); err == nil && stream.SameFile(info, old) {
				f.stream = own
				return nil
			}
		}
		existing, err := os.OpenFile(f.name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		if !old.Mode().IsRegular() || runtime.GOOS != "linux" && filepath.Dir(f.name) == "/dev/fd" {
			f.stream = existing
			return nil
		}
		existing.Close()
	}
	f.path = followLinks(f.name)
	if os.IsPathSeparator(f.path[len(f.path)-1]) {
		return errors.New("that is a directory's name")
	}
	if err := checkReplaceable(f.path); err != nil {
		return err
	}

	// The draft is not kept for later: the tree would find it among its files.
	draft, err := f.createDraft()
	if err != nil {
		return err
	}
	if err := errors.Join(draft.Close(), os.Remove(draft.Name())); err != nil {
		return err
	}
	if err := os.Remove(f.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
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

// createDraft also makes the directory, which the command may have removed since the last time.
func (f *reportFile) createDraft() (*os.File, error) {
	dir, _ := filepath.Split(f.path)
	if err := os.MkdirAll(cmp.Or(dir, "."), 0o777); err != nil {
		return nil, err
	}
	return createPrivate(fmt.Sprintf("%s.proctree-report-%x", dir, rand.Uint64()))
}

// IsStream reports whether the report is written in place, where a reader can block it.
func (f *reportFile) IsStream() bool { return f != nil && f.stream != nil }

// Write stores r whole, or not at all.
func (f *reportFile) Write(r report) error {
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
func (f *reportFile) explain(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write the report to %s: %w", f.name, err)
}
