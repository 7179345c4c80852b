package mcpwrap

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

var errChanged = errors.New("it changed meanwhile; close its host and try again")

// replace makes the file at path, which must still hold old, hold data instead.
// It backs old up, and returns that copy's path.
func replace(path string, old, data []byte) (backup string, err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	info, err := writable(path)
	if err != nil {
		return "", err
	}
	edited, err := writeLike(path, info, data)
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(edited) }()
	if backup, err = backUp(path, old); err != nil {
		return "", fmt.Errorf("it cannot be backed up: %w", err)
	}

	// Hosts take no lock, so all that can be done is to look as late as possible.
	if now, err := mcpfile.ReadRegular(path); err != nil || !bytes.Equal(now, old) {
		return "", errors.Join(errChanged, err)
	}
	return backup, os.Rename(edited, path)
}

// writable refuses a file that only a rename could change.
func writable(path string) (fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Mode()&0o222 == 0:
		return nil, errors.New("it is read-only")
	case links(f, info) > 1:
		return nil, errors.New("it has other hard links, which replacing it would break")
	}
	return info, nil
}

// writeLike writes a temporary file beside model, with model's owner and
// permissions. It has those before it has any content.
func writeLike(model string, info fs.FileInfo, data []byte) (path string, err error) {
	f, err := os.CreateTemp(filepath.Dir(model), ".proctree-*")
	if err != nil {
		return "", err
	}
	if err := copyAccess(f, model, info); err != nil {
		return "", errors.Join(err, f.Close(), os.Remove(f.Name()))
	}
	return f.Name(), fill(f, data)
}

// fill puts data on disk in the new file f, or else removes it. It closes f.
func fill(f *os.File, data []byte) error {
	_, err := f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
