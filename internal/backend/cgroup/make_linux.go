package cgroup

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
)

// Make makes a cgroup that its owner can use, whatever the umask.
func Make(dir cgroupfs.Dir) error {
	const mode = 0o755
	err := os.Mkdir(string(dir), mode)
	if errors.Is(err, syscall.EAGAIN) {
		return fmt.Errorf("cgroup.max.descendants or cgroup.max.depth forbids %s", dir)
	}
	if err != nil {
		return err
	}
	if err := os.Chmod(string(dir), mode); err != nil {
		return errors.Join(err, dir.Remove())
	}
	return nil
}
