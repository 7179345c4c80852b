package exec

import (
	"os"
	"path/filepath"
	"runtime"
)

// program returns the file that path means to a command that runs in dir. Only
// Windows has anything to add: an extension from PATHEXT.
func program(path, dir string) (string, error) {
	if runtime.GOOS != "windows" {
		return path, nil
	}
	rooted := filepath.VolumeName(path) != "" || os.IsPathSeparator(path[0])
	switch {
	case rooted:
	case dir != "" && filepath.Clean(dir) != ".":
		path = filepath.Join(dir, path)
	case filepath.Base(path) == path:
		path = `.\` + path
	}
	path, err := LookPath(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
