package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// fallbackExtensions are tried when PATHEXT finds nothing.
var fallbackExtensions = []string{".cmd", ".bat", ".exe", ".ps1"}

// Find returns the absolute path of the program that name means to a child with
// the environment env and the directory dir, which is the host's if empty.
//
// It searches all of PATH with the extensions in PATHEXT, and then again with
// .cmd, .bat, .exe and .ps1. It never returns a file without an extension, such
// as the shell script that npm puts beside npx.cmd, and never searches the
// current directory unasked. As in os/exec, a program that a relative PATH entry
// supplies is refused with exec.ErrDot.
func Find(name string, env []string, dir string) (string, error) {
	var stems, searched []string
	relative := map[string]string{} // the PATH entries of the stems that depend on dir
	switch {
	case name == "" || strings.Trim(name, ". ") == "":
	case strings.ContainsAny(name, `\/:`):
		path, err := absolute(name, dir)
		if err != nil {
			return "", &exec.Error{Name: name, Err: err}
		}
		stems, searched = []string{path}, []string{filepath.Dir(path)}
	default:
		for _, entry := range filepath.SplitList(searchPath(env)) {
			if filepath.IsAbs(entry) {
				stems, searched = append(stems, filepath.Join(entry, name)), append(searched, entry)
			} else if stem, err := absolute(filepath.Join(entry, name), dir); err == nil && entry != "" && !slices.Contains(stems, stem) {
				stems, relative[stem] = append(stems, stem), entry
			}
		}
	}
	for _, suffixes := range suffixRounds(name, env) {
		for _, stem := range stems {
			for _, suffix := range suffixes {
				// Any error skips the file, so that an unreadable entry hides nothing.
				if info, err := os.Stat(stem + suffix); err != nil || info.IsDir() {
					continue
				}
				if entry, ok := relative[stem]; ok {
					return "", relativeEntry(name, entry)
				}
				return filepath.Abs(stem + suffix)
			}
		}
	}
	if isCmd(name) { // `cmd /c` works whatever the child's PATH
		return systemProgram("cmd.exe")
	}
	return "", notFound(name, searched)
}

// suffixRounds returns what to append to name, for each pass over PATH.
func suffixRounds(name string, env []string) [][]string {
	listed := pathExtensions(env)
	fallback := slices.DeleteFunc(slices.Clone(fallbackExtensions), func(ext string) bool { return slices.Contains(listed, ext) })
	switch ext := extension(name); {
	case slices.Contains(listed, ext) || slices.Contains(fallback, ext):
		return [][]string{append([]string{""}, listed...), fallback}
	case len(ext) > len("."): // "python3.13" is more likely a stem than a file
		return [][]string{listed, fallback, {""}}
	}
	return [][]string{listed, fallback}
}

func pathExtensions(env []string) []string {
	value, ok := environ.Get(env, "PATHEXT")
	if !ok {
		value = os.Getenv("PATHEXT")
	}
	var extensions []string
	for ext := range strings.SplitSeq(strings.ToLower(cmp.Or(value, ".com;.exe;.bat;.cmd")), ";") {
		if ext = strings.Trim(ext, ". "); ext != "" {
			extensions = append(extensions, "."+ext)
		}
	}
	return extensions
}

// extension returns name's extension in lower case, as Windows sees it: without
// trailing dots and spaces.
func extension(name string) string {
	return strings.ToLower(filepath.Ext(strings.TrimRight(name, ". ")))
}

// absolute resolves path against dir, including the forms `\x` and `C:x`.
func absolute(path, dir string) (string, error) {
	if dir == "" || filepath.IsAbs(path) {
		return filepath.Abs(path)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	volume := filepath.VolumeName(path)
	switch rest := path[len(volume):]; {
	case volume != "" && !strings.EqualFold(volume, filepath.VolumeName(dir)):
		return filepath.Abs(path)
	case rest != "" && os.IsPathSeparator(rest[0]):
		return filepath.Join(filepath.VolumeName(dir), rest), nil
	default:
		return filepath.Join(dir, rest), nil
	}
}

func isCmd(name string) bool {
	return strings.EqualFold(name, "cmd") || strings.EqualFold(name, "cmd.exe")
}

func systemProgram(name string) (string, error) {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return "", &exec.Error{Name: name, Err: err}
	}
	return filepath.Join(system, name), nil
}

// startCauses are the errors of CreateProcess that the command is to blame for.
var startCauses = map[windows.Errno]string{
	windows.ERROR_FILE_NOT_FOUND:            "the file has gone",
	windows.ERROR_PATH_NOT_FOUND:            "the file has gone",
	windows.ERROR_ACCESS_DENIED:             "no permission to run the file",
	windows.ERROR_ELEVATION_REQUIRED:        "the program must be run as an administrator",
	windows.ERROR_SHARING_VIOLATION:         "another process is writing the file",
	windows.ERROR_BAD_EXE_FORMAT:            notAProgram,
	windows.ERROR_BAD_FORMAT:                notAProgram,
	windows.ERROR_EXE_MARKED_INVALID:        notAProgram,
	windows.ERROR_FILE_INVALID:              notAProgram,
	windows.ERROR_EXE_MACHINE_TYPE_MISMATCH: "not a program for this processor, or not a program at all",
	windows.ERROR_FILENAME_EXCED_RANGE:      "the path or the command line is too long",
	windows.ERROR_ACCESS_DISABLED_BY_POLICY: "a policy forbids the program",
	windows.ERROR_VIRUS_INFECTED:            "the virus scanner forbids the program",
}

const notAProgram = "not a Windows program, batch file or PowerShell script; run it through its interpreter"

// Explain turns a backend's start error into an *exec.Error that names the
// cause, if the command is to blame. It returns any other error unchanged.
func Explain(spec *driver.Spec, err error) error {
	var start *fs.PathError
	var errno windows.Errno
	if errors.Is(err, driver.ErrUnavailable) || !errors.As(err, &start) || start.Op != "fork/exec" || !errors.As(start.Err, &errno) {
		return err
	}
	if errno == windows.ERROR_DIRECTORY {
		return &fs.PathError{Op: "chdir", Path: spec.Dir, Err: errno}
	}
	if cause, ok := startCauses[errno]; ok {
		return &exec.Error{Name: spec.Path, Err: fmt.Errorf("%s: %w", cause, errno)}
	}
	return err
}

// Busy reports whether a start failed because the file is still open for
// writing, so that a short retry may help.
func Busy(err error) bool { return errors.Is(err, windows.ERROR_SHARING_VIOLATION) }
