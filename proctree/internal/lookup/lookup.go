// Package lookup finds the program that a command names, as the child would,
// and explains why it cannot be run.
package lookup

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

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
