package record

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const server Server = "command and variables"

var question = Question{Client: "client", Method: "tools/list", Params: "{}"}

func save(t *testing.T, f *Folder, s Server, value string) (path string) {
	t.Helper()
	if err := f.Save(s, question.Client, []Answer{{Question: question, Value: value}}); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(f.Path, s.fileName(question.Client))
}

func load(dir string, s Server) string {
	return (&Folder{Path: dir}).Load(s, question.Client)[question].Value
}

func age(t *testing.T, path string, by time.Duration) {
	t.Helper()
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-by)); err != nil {
		t.Fatal(err)
	}
}

// The file in testdata is never written again: every later release must open it.
func TestVersion1Opens(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	want := Answer{question, "result", `{"tools": []}`, "digest", "roots", time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), time.Hour}
	if got := (&Folder{Path: dir}).Load(server, question.Client)[question]; got != want {
		t.Errorf("got %+v", got)
	}
}

func TestARecordIsPrivateAndItsServers(t *testing.T) {
	f := &Folder{Path: filepath.Join(t.TempDir(), "records")}
	path := save(t, f, server, "mine")
	for _, name := range []string{path, f.Path} {
		if info, err := os.Stat(name); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v, %v", name, info.Mode(), err)
		}
	}
	if err := os.Rename(path, save(t, f, "another", "its own")); err != nil {
		t.Fatal(err)
	}
	if got := load(f.Path, "another"); got != "" {
		t.Errorf("another server got %q", got)
	}
}

func TestABadRecordIsNone(t *testing.T) {
	f := &Folder{Path: t.TempDir()}
	path := save(t, f, server, "good")
	good, _ := os.ReadFile(path)
	bad := [][]byte{[]byte("{}"), append(good[:len(good):len(good)], '\n')}
	for i := range good {
		flipped := append([]byte(nil), good...)
		flipped[i] ^= 1
		bad = append(bad, flipped, good[:i])
	}
	for _, data := range bad {
		if server.open(question.Client, data) != nil {
			t.Fatalf("%q was opened", data)
		}
	}
	if age(t, path, MaxAge-time.Hour); load(f.Path, server) != "good" {
		t.Error("a record of yesterday is gone")
	}
	if age(t, path, MaxAge); load(f.Path, server) != "" {
		t.Error("an old record was given")
	}
}

func TestReadersSeeWholeRecords(t *testing.T) {
	dir := t.TempDir()
	value := func(i int) string { return strings.Repeat(fmt.Sprint(i), 50_000) }
	path := save(t, &Folder{Path: dir}, server, value(0))
	var all sync.WaitGroup
	for i := range 4 {
		all.Go(func() {
			for range 20 {
				// Windows refuses to replace a file that is being read, and to read one that is being replaced.
				err := (&Folder{Path: dir}).Save(server, question.Client, []Answer{{Question: question, Value: value(i)}})
				data, readErr := os.ReadFile(path)
				if runtime.GOOS != "windows" && (err != nil || readErr != nil) || readErr == nil && server.open(question.Client, data) == nil {
					t.Errorf("saving gave %v, and reading %d bytes and %v", err, len(data), readErr)
				}
			}
		})
	}
	all.Wait()
	if files, _ := os.ReadDir(dir); len(files) > 1 {
		t.Errorf("the folder has %v", files)
	}
}

func TestAFolderIsBounded(t *testing.T) {
	f := &Folder{Path: t.TempDir()}
	foreign := filepath.Join(f.Path, "notes.txt")
	if err := os.WriteFile(foreign, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	age(t, foreign, 2*MaxAge)
	age(t, save(t, f, "old", "a"), MaxAge)
	for i := range maxTotal / MaxSize {
		path := save(t, f, Server(fmt.Sprint(i)), "a")
		if err := os.Truncate(path, MaxSize); err != nil {
			t.Fatal(err)
		}
		age(t, path, time.Hour-time.Duration(i)*time.Minute)
	}
	save(t, f, server, "new")
	for path, want := range map[string]bool{"notes.txt": true, Server("old").fileName("client"): false, Server("0").fileName("client"): false, Server("1").fileName("client"): true} {
		if _, err := os.Stat(filepath.Join(f.Path, path)); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
	if err := f.Save(server, question.Client, []Answer{{Value: strings.Repeat("x", MaxSize)}}); err == nil || load(f.Path, server) != "" {
		t.Errorf("a record that is too large gave %v, and left the last", err)
	}
}

// A record that has been changed gives no answer, and never a wrong one.
func FuzzOpen(f *testing.F) {
	f.Add("value", 20, []byte("x"))
	f.Fuzz(func(t *testing.T, value string, at int, damage []byte) {
		value = strings.ToValidUTF8(value, "")
		sealed, err := server.seal(question.Client, []Answer{{Question: question, Value: value}})
		if got := server.open(question.Client, sealed)[question].Value; err != nil || got != value {
			t.Fatalf("%q came back as %q, %v", value, got, err)
		}
		damaged := slices.Concat(sealed[:uint(at)%uint(len(sealed))], damage)
		if got := server.open(question.Client, damaged); len(got) > 0 && !bytes.Equal(damaged, sealed) {
			t.Errorf("a damaged record gave %v", got)
		}
	})
}
