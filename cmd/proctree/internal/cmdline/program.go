package cmdline

import (
	"errors"
	"os/exec"
	"path/filepath"

	"github.com/goproctree/go-proctree/proctree"
)

// FindProgram returns what to give the library as the command called name. That is
// name itself, unless a relative PATH entry supplies the program, which the
// library refuses and a shell allows.
func FindProgram(name string) string {
	if _, err := proctree.Command(name).LookPath(); !errors.Is(err, exec.ErrDot) {
		return name
	}
	path, err := exec.LookPath(name)
	if !errors.Is(err, exec.ErrDot) {
		return name
	}
	return "." + string(filepath.Separator) + path
}
