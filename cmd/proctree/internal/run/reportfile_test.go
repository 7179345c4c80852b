package run

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestPackageName(t *testing.T) {
	owners := map[string]int{}
	for i, reruns := range [][]string{
		{"/tmp/go-build123/b001/util.test -test.v", "/tmp/go-build456/b092/util.test -test.run=A 1", `env A=1 C:\Temp\go-build7\b001\util.test.exe`},
		{"./a.test", "a.test -test.v"},
		{"./b.test"},
		{"old/a.test"},
		{"qemu-arm ./a.test"},
		{"qemu-arm ./b.test"},
		{"/src/go-builder/a.test"},
		{"/src/go-builder/b.test"},
	} {
		want := packageName("/src/util", strings.Fields(reruns[0]))
		if other, taken := owners[want]; taken {
			t.Errorf("%q has the name of row %d", reruns[0], other)
		}
		owners[want] = i
		for _, command := range reruns {
			if got := packageName("/src/util", strings.Fields(command)); got != want || !strings.HasPrefix(got, "util-") {
				t.Errorf("%q has the name %s, want %s", command, got, want)
			}
		}
	}
}

func TestReportIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a file has no mode")
	}
	path := filepath.Join(t.TempDir(), "report.json")
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	f, err := openReport(path, nil)
	if err == nil {
		err = f.Write(report{})
	}
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}
