package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/examples/internal/mcptest"
)

func TestEachVerdict(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "sample.exe")
	if dir := os.Getenv(mcptest.BuiltVariable); dir != "" {
		binary = filepath.Join(dir, "sample.exe")
	} else if out, err := exec.Command("go", "test", "-c", "-o", binary, "./testdata/sample").CombinedOutput(); err != nil {
		t.Fatalf("building the sample: %v\n%s", err, out)
	}

	var out strings.Builder
	err := runner{binary: binary, parallel: 4, timeout: 10 * time.Second}.runAll(t.Context(), &out)
	if err == nil || err.Error() != "3 of 4 tests did not pass" {
		t.Errorf("runAll = %v", err)
	}
	want := []string{
		`PASS +TestPasses`,
		`FAIL +TestFails .*\n.*\n.*2 \+ 2 = 5`,
		`LEAK +TestLeaks .*\n +process \d+ .*"-test.run=TestHangs"`,
		`TIMEOUT TestHangs .*\n +process \d+ .*"-test.run=\^TestHangs\$"`,
	}
	if runtime.GOOS != "windows" {
		want = append(want, `\| .*sample\.TestHangs\(`) // the stack
	}
	for _, pattern := range want {
		if !regexp.MustCompile(pattern).MatchString(out.String()) {
			t.Errorf("no match for %s in:\n%s", pattern, &out)
		}
	}
}
