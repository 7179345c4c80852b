// Package program finds a user's program as a shell does.
package program

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/goproctree/go-proctree/proctree"
)

// Find returns what to give the library as the command called name. That is
// name itself, unless a relative PATH entry supplies the program, which the
// library refuses and a shell allows.
func Find(name string) string {
	if _, err := proctree.Command(name).LookPath(); !errors.Is(err, exec.ErrDot) {
		return name
	}
	path, err := exec.LookPath(name)
	if !errors.Is(err, exec.ErrDot) {
		return name
	}
	return "." + string(filepath.Separator) + path
}

// IsText reports whether a shell would take the file for a script, and not for
// another system's program: its first line has no NUL.
func IsText(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	line, _ := bufio.NewReader(f).ReadSlice('\n') // the line's beginning is enough
	return !bytes.Contains(line, []byte{0})
}
