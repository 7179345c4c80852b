package exec_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

func TestBatchArgumentsStayText(t *testing.T) {
	t.Parallel()
	tool := filepath.Join(t.TempDir(), "tool.cmd")
	must(t, os.WriteFile(tool, []byte("@\"%FIXTURE%\" %*\r\n"), 0o700))
	run := func(args ...string) ([]byte, error) {
		cmd := exec.Command(tool, args...)
		cmd.Env = append(os.Environ(), "FIXTURE="+fixture.Path())
		return cmd.Output()
	}
	const text = `say "a&b" | %PATH%`
	if out, err := run(fixture.Args(fixture.Print(text))...); string(out) != text || err != nil {
		t.Errorf("got %q, %v; want %q", out, err, text)
	}
	if _, err := run("one\ntwo"); !errors.As(err, new(*exec.Error)) {
		t.Errorf("a line break gave %v", err)
	}
}
