//go:build !(darwin || freebsd || linux || netbsd || openbsd || windows)

package lookup

import (
	osexec "os/exec"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// Find is os/exec's lookup. No backend of ours will run the result.
func Find(name string, _ []string, _ string) (string, error) { return osexec.LookPath(name) }

// Adapt has nothing to do here.
func Adapt(*driver.Spec) error { return nil }

// Explain has nothing to add here.
func Explain(_ *driver.Spec, err error) error { return err }

// Busy is never so here.
func Busy(error) bool { return false }

// WithPathError has nothing to add here.
func WithPathError(err error, _ string) error { return err }
