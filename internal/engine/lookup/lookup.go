//go:build darwin || freebsd || linux || netbsd || openbsd || windows

package lookup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/printable"
)

// searchPath returns the child's PATH, or the host's if the child has none.
func searchPath(env []string) string {
	if path, ok := environ.Get(env, "PATH"); ok {
		return path
	}
	return os.Getenv("PATH")
}

func notFound(name string, searched []string) error {
	where := "no directory"
	if len(searched) > 0 {
		where = printable.Escape(strings.Join(searched, ", "))
	}
	return &exec.Error{Name: name, Err: fmt.Errorf("%w (searched %s)", exec.ErrNotFound, where)}
}

func relativeEntry(name, entry string) error {
	return &exec.Error{Name: name, Err: fmt.Errorf("%w: PATH entry %q is relative", exec.ErrDot, entry)}
}

// WithPathError makes a failure to run the file at path match *fs.PathError too,
// as os/exec's does. The text stays as it is.
func WithPathError(err error, path string) error {
	failure, ok := errors.AsType[*exec.Error](err)
	if !ok {
		return err
	}
	if errno, ok := errors.AsType[syscall.Errno](failure.Err); ok {
		failure.Err = alsoPathError{failure.Err, &fs.PathError{Op: "fork/exec", Path: path, Err: errno}}
	}
	return err
}

type alsoPathError struct {
	error
	path *fs.PathError
}

func (e alsoPathError) Unwrap() []error { return []error{e.error, e.path} }
