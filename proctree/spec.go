package proctree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
	if chrooted(c.SysProcAttr) && filepath.IsAbs(c.Path) && !lookup.HasNUL(c.Path) {
		return c.Path, nil // not the host's to check
	}
	return lookup.Program(c.Path, env, c.Dir)
}

func (c *Cmd) argv() []string {
	if len(c.Args) == 0 {
		return []string{c.Path}
	}
	return c.Args
}

// resolve checks the command, connects its streams, and returns its Spec.
func (c *Cmd) resolve() (spec *driver.Spec, err error) {
	spec = &driver.Spec{Args: slices.Clone(c.argv()), Dir: c.Dir, SysProcAttr: c.SysProcAttr}
	if spec.Env, err = c.environ(); err != nil {
		return nil, err
	}
	if err := c.checkDir(); err != nil {
		return nil, err
	}
	if spec.Path, err = c.lookPath(spec.Env); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(spec.Args, lookup.HasNUL); i >= 0 {
		return nil, fmt.Errorf("proctree: argument %d contains a NUL byte", i)
	}
	if i := slices.IndexFunc(spec.Env, lookup.HasNUL); i >= 0 {
		name, _, _ := environ.Split(spec.Env[i])
		name, _, _ = strings.Cut(name, "\x00")
		return nil, fmt.Errorf("proctree: environment variable %q contains a NUL byte", name)
	}
	streams := &c.tree().Streams
	if streams.Terminal != nil && c.Foreground {
		return nil, errors.New("proctree: a Foreground tree uses the host's terminal, and cannot have its own")
	}
	streams.Watched = c.IdleTimeout > 0
	if spec.Files, err = streams.Connect(c.Stdin, c.Stdout, c.Stderr); err != nil {
		return nil, fmt.Errorf("proctree: connecting the standard streams: %w", err)
	}
	spec.Files = append(spec.Files, c.ExtraFiles...)
	return spec, nil
}

func (c *Cmd) checkDir() error {
	if lookup.HasNUL(c.Dir) {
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
