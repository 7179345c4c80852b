package proctree

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/environ"
)

// Windows's syscall.ENOTDIR reads "cannot find the path".
var errNotDirectory = errors.New("not a directory")

func chrooted(*syscall.SysProcAttr) bool { return false }

// defaultEnv is what a nil Env stands for. Another user gets that user's own
// variables, and none of the host's.
func (c *Cmd) defaultEnv() ([]string, error) {
	if c.SysProcAttr == nil || c.SysProcAttr.Token == 0 {
		return os.Environ(), nil
	}
	env, err := windows.Token(c.SysProcAttr.Token).Environ(false)
	if err != nil {
		return nil, fmt.Errorf("proctree: reading the environment of SysProcAttr.Token: %w", err)
	}
	return env, nil
}

// completeEnv adds SYSTEMROOT, without which few programs can start.
func completeEnv(env []string) []string {
	if _, ok := environ.Get(env, "SYSTEMROOT"); ok {
		return env
	}
	return append(env, "SYSTEMROOT="+os.Getenv("SYSTEMROOT"))
}
