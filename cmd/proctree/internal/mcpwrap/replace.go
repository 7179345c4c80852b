package mcpwrap

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/goproctree/go-proctree/internal/mcpfile"
)

const backupSuffix = ".proctree-backup"

var errChanged = errors.New("it changed meanwhile; close its host and try again")

// replace makes the file at path, which must still hold old, hold data instead.
// It keeps old beside the file, and returns that copy's path.
func replace(path string, old, data []byte) (backup string, err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	info, err := writable(path)
	if err != nil {
		return "", err
	}
	kept, err := writeLike(path, info, old)
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(kept) }()
	edited, err := writeLike(path, info, data)
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(edited) }()

	// Hosts take no lock, so all that can be done is to look as late as possible.
	if now, err := mcpfile.ReadRegular(path); err != nil || !bytes.Equal(now, old) {
		return "", errors.Join(errChanged, err)
	}
	backup = path + backupSuffix
	if err := os.Rename(kept, backup); err != nil {
		return "", err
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
	if err = copyAccess(f, model, info); err == nil {
		_, err = f.Write(data)
	}
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		_ = os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}
