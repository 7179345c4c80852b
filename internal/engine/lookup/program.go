package lookup

import (
	"errors"
	"strings"
)

// Program is Find for a name that has not been checked. Its errors are those of a start.
func Program(name string, env []string, dir string) (string, error) {
	switch {
	case name == "":
		return "", errors.New("proctree: the command is empty")
	case HasNUL(name):
		return "", errors.New("proctree: the command's name contains a NUL byte")
	}
	path, err := Find(name, env, dir)
	return path, WithPathError(err, name)
}

// HasNUL reports whether s has a byte that no system takes in a command.
func HasNUL(s string) bool { return strings.IndexByte(s, 0) >= 0 }
