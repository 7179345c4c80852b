package proctree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/engine/lookup"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/printable/redact"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Environ returns a copy of the environment that the root would get.
//
// If the host is itself inside a tree, the copy carries that tree's marker,
// PROCTREE_MARKER, even when Env is set. It never carries this tree's own, so it
// is safe to give to another Cmd.
func (c *Cmd) Environ() []string {
	env, _ := c.environ() // Start reports the failure
	return env
}

func (c *Cmd) environ() (env []string, err error) {
	if env = c.Env; env == nil {
		env, err = c.defaultEnv()
	}
	return completeEnv(environ.Mark(environ.Dedup(env), os.Getenv(marker.Variable))), err
}

// LookPath returns the absolute path of the program that Start would run, or
// the error that Start would give for it.
func (c *Cmd) LookPath() (string, error) {
	env, err := c.environ()
	if err != nil {
		return "", err
	}
	path, err := c.lookPath(env)
	return path, redact.Error(err)
}

func (c *Cmd) lookPath(env []string) (string, error) {
	switch {
	case c.Path == "":
		return "", errors.New("proctree: the command is empty")
	case hasNUL(c.Path):
		return "", errors.New("proctree: the command's name contains a NUL byte")
	case chrooted(c.SysProcAttr) && filepath.IsAbs(c.Path):
		return c.Path, nil // not the host's to check
	}
	path, err := lookup.Find(c.Path, env, c.Dir)
	return path, lookup.WithPathError(err, c.Path)
}

func (c *Cmd) argv() []string {
	if len(c.Args) == 0 {
		return []string{c.Path}
	}
	return c.Args
}

// resolve checks the command and returns its Spec, still without files. A
// drop-in for os/exec has done its own lookup, and completed its environment.
func (c *Cmd) resolve(dropIn bool) (spec *driver.Spec, err error) {
	spec = &driver.Spec{Path: c.Path, Args: slices.Clone(c.argv()), Dir: c.Dir, SysProcAttr: c.SysProcAttr}
	if dropIn {
		spec.Env = environ.Mark(c.Env, os.Getenv(marker.Variable))
	} else {
		if spec.Env, err = c.environ(); err != nil {
			return nil, err
		}
		if err := c.checkDir(); err != nil {
			return nil, err
		}
		if spec.Path, err = c.lookPath(spec.Env); err != nil {
			return nil, err
		}
	}
	if i := slices.IndexFunc(spec.Args, hasNUL); i >= 0 {
		return nil, fmt.Errorf("proctree: argument %d contains a NUL byte", i)
	}
	if i := slices.IndexFunc(spec.Env, hasNUL); i >= 0 {
		name, _, _ := environ.Split(spec.Env[i])
		name, _, _ = strings.Cut(name, "\x00")
		return nil, fmt.Errorf("proctree: environment variable %q contains a NUL byte", name)
	}
	if runtime.GOOS == "windows" && len(c.ExtraFiles) > 0 {
		return nil, fmt.Errorf("proctree: ExtraFiles on Windows: %w", errors.ErrUnsupported)
	}
	return spec, lookup.Adapt(spec)
}

func (c *Cmd) checkDir() error {
	if hasNUL(c.Dir) {
		return errors.New("proctree: the working directory's name contains a NUL byte")
	}
	if c.Dir == "" || chrooted(c.SysProcAttr) {
		return nil
	}
	info, err := os.Stat(c.Dir)
	switch {
	case err != nil:
		err = errors.Unwrap(err)
	case !info.IsDir():
		err = errNotDirectory
	default:
		return nil
	}
	return fmt.Errorf("proctree: working directory: %w", &fs.PathError{Op: "chdir", Path: c.Dir, Err: err})
}

func hasNUL(s string) bool { return strings.IndexByte(s, 0) >= 0 }
