//go:build unix

package helper

import (
	"bytes"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
	"github.com/goproctree/go-proctree/internal/early/stop"
)

// It reads the files of every system, not only this one's.
func TestImportsKeepTheInitOrder(t *testing.T) {
	allowed := []string{"context", "errors", "io", "runtime", "slices", "strconv", "sync", "syscall", "time", "unsafe"}
	packages := []string{"early/helper"}
	for i := 0; i < len(packages); i++ {
		files, _ := filepath.Glob(filepath.Join("..", "..", packages[i], "*.go"))
		if len(files) == 0 {
			t.Fatalf("no source found for package %s", packages[i])
		}
		for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
			if err != nil {
				t.Fatal(err)
			}
			for _, spec := range file.Imports {
				path, _ := strconv.Unquote(spec.Path.Value)
				own, ok := strings.CutPrefix(path, "github.com/goproctree/go-proctree/internal/")
				if ok && !slices.Contains(packages, own) {
					packages = append(packages, own)
				} else if !ok && !slices.Contains(allowed, path) {
					t.Errorf("%s imports %s", name, path)
				}
			}
		}
	}
}

func encode(t testing.TB, messages ...Message) *bytes.Buffer {
	t.Helper()
	var wire bytes.Buffer
	for _, m := range messages {
		if err := Send(&wire, m); err != nil {
			t.Fatal(err)
		}
	}
	return &wire
}

var sampleWatch = Watch{
	Tree: 1, Fate: stop.Fate{Working: 3, Job: 5}, Progress: members.Progress{Begun: true, Unasked: []proctable.ID{{Pid: 8}}},
	Policy: Policy{Linger: 1, Request: members.Policy{Signal: 15, Grace: 2e9, RootFirst: true}, Keep: known.Keep{Names: []string{"k"}, Root: 7}},
	Token:  "t\xff", Job: 6, Root: proctable.ID{Pid: 7, Start: -1}, Members: []proctable.ID{{Pid: 8, Start: 1 << 60}},
	Ancestors: []members.Ancestor{{Start: 9}, {Version: 1 << 31}},
	Program:   members.Program{Host: proctable.ID{Pid: 2}, Since: proctable.ID{Start: 3}, Disowned: []proctable.ID{{Pid: 4}}, Stamps: []members.Stamps{{First: 5, Last: 6}}},
}

// The host dies in the middle of a write.
func TestKeeperEndsWhatItLastHeardOfWhole(t *testing.T) {
	wire := encode(t, &Watch{Tree: 2}, &Watch{Tree: 1, Cgroup: "old"}, &Forget{Tree: 2}, &sampleWatch, &Watch{Tree: 1, Cgroup: "cut"})
	pair, err := socketPair()
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(pair[0])
	var held []Watch
	k := newKeeper(rawfile.FD(pair[0]), findHost(), func(w *Watch) heldTree {
		held = append(held, *w)
		return nil
	}, nil)
	for piece := range slices.Chunk(wire.Bytes()[:wire.Len()-1], 100) {
		_, _ = syscall.Write(pair[1], piece)
		k.receive(stop.Forever, k.obey)
	}
	if open := k.receive(time.Millisecond, k.obey); !open || held != nil {
		t.Errorf("a silent host gave %v, %v", open, held)
	}
	_ = syscall.Close(pair[1])
	if k.run(); !reflect.DeepEqual(held, []Watch{sampleWatch}) {
		t.Errorf("got %+v, want %+v", held, sampleWatch)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(f, &sampleWatch).Bytes()[numberSize:])
	f.Add(encode(f, &Lead{Path: "/bin/sh", Args: []string{"sh"}, Files: []uintptr{0, Closed}}).Bytes()[numberSize:])
	f.Fuzz(func(t *testing.T, frame []byte) {
		var lead, same Lead
		if decode(frame, &lead) == nil && (Receive(encode(t, &lead), &same) != nil || !reflect.DeepEqual(lead, same)) {
			t.Errorf("%+v came back as %+v", lead, same)
		}
		var first, second Watch
		if decode(frame, &first) != nil {
			return
		}
		if err := Receive(encode(t, &first), &second); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
