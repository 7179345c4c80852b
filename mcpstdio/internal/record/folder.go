package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The bounds of a record, and of all in a folder.
const (
	MaxSize = 8 << 20

	maxTotal = 64 << 20
	maxFiles = 1000
)

// A Folder holds records, which any number of processes may read and write at once. One Folder
// value is not for concurrent use.
type Folder struct {
	Path string // empty for one in the user's cache

	// The last record that was read, which a list of many pages needs many times.
	file    fs.FileInfo
	answers map[Question]Answer
}

func (f *Folder) dir() (string, error) {
	if f.Path != "" {
		return f.Path, nil
	}
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "proctree", "records"), err
}

// Load returns the answers that server gave to client, which the caller must not change. A
// record that is missing, old or damaged has none.
func (f *Folder) Load(server Server, client string) map[Question]Answer {
	dir, err := f.dir()
	if err != nil {
		return nil
	}
	path := filepath.Join(dir, server.fileName(client))
	file, err := os.Lstat(path)
	if err != nil || !file.Mode().IsRegular() || file.Size() > MaxSize || isOld(file) {
		return nil
	}
	if f.file == nil || !sameVersion(f.file, file) {
		sealed, err := os.ReadFile(path)
		if err != nil {
			return nil
		}
		f.file, f.answers = file, server.open(client, sealed)
	}
	return f.answers
}

func sameVersion(a, b fs.FileInfo) bool {
	return a.Name() == b.Name() && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func isOld(file fs.FileInfo) bool { return time.Since(file.ModTime()) >= MaxAge }

// Save replaces a record in one step, and removes those that are old or too many. If it
// fails, the record that it would have replaced is removed.
func (f *Folder) Save(server Server, client string, answers []Answer) error {
	dir, err := f.dir()
	if err != nil {
		return err
	}
	f.file, f.answers = nil, nil
	path := filepath.Join(dir, server.fileName(client))
	sealed, err := server.seal(client, answers)
	if len(sealed) > MaxSize {
		err = fmt.Errorf("they take more than %d MiB", MaxSize>>20)
	}
	if err == nil {
		err = replace(path, sealed)
	}
	if err != nil {
		_ = os.Remove(path)
		return err
	}
	total, count := int64(0), 0
	removeWhere(dir, func(file fs.FileInfo) bool {
		total, count = total+file.Size(), count+1
		return isOld(file) || total > maxTotal || count > maxFiles
	})
	return nil
}

// Forget removes server's records, for every client.
func (f *Folder) Forget(server Server) {
	if dir, err := f.dir(); err == nil {
		prefix := server.prefix()
		removeWhere(dir, func(file fs.FileInfo) bool { return strings.HasPrefix(file.Name(), prefix) })
	}
}

// replace does not wait for the disk: a record that a crash has torn is only a damaged one.
func replace(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

// removeWhere offers each record to unwanted, the newest first. It leaves other files alone.
func removeWhere(dir string, unwanted func(fs.FileInfo) bool) {
	ours := regexp.MustCompile(`^[0-9a-f]{32}-[0-9a-f]{32}\.v\d`)
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be removed
	var files []fs.FileInfo
	for _, entry := range entries {
		if file, err := entry.Info(); err == nil && ours.MatchString(entry.Name()) {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if unwanted(file) {
			_ = os.Remove(filepath.Join(dir, file.Name())) // another process may have been first
		}
	}
}
