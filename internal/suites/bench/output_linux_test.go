package bench

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/proctree"
)

// 128 MB through a writer into a file. The peer is os/exec.
func BenchmarkOutput(b *testing.B) {
	args := []string{"if=/dev/zero", "bs=128K", "count=1024"}
	into := func(run func(io.Writer) error) trial {
		path := filepath.Join(b.TempDir(), "out")
		return func() time.Duration {
			file, err := os.Create(path)
			must(b, err)
			defer os.Remove(path)
			defer file.Close()
			return timed(b, func() error { return run(struct{ io.Writer }{file}) })
		}
	}
	compare(b, into(func(w io.Writer) error {
		cmd := proctree.Command("dd", args...)
		cmd.Stdout = w
		return cmd.Run()
	}), into(func(w io.Writer) error {
		cmd := exec.Command("dd", args...)
		cmd.Stdout = w
		return cmd.Run()
	}))
}
