package mcpstdio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/proctree"
)

const loginOutputCap = 1 << 20

// LoginPath returns the PATH of the user's login shell. A host that was started
// from a desktop icon lacks what the shell's start-up files add, which is often
// where node and uv are. Call it once and set Env["PATH"] for each server: that
// serves both to find the command and as the server's own PATH.
//
// It runs $SHELL with its start-up files and without a terminal, until ctx ends
// or for 10 s at most, and stops whatever those files leave running. On
// Windows, where every program gets the user's PATH, it returns the host's.
func LoginPath(ctx context.Context) (string, error) {
	if runtime.GOOS == "windows" {
		return os.Getenv("PATH"), nil
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()

	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	args := []string{"-l", "-i", "-c"}
	if name := filepath.Base(shell); name == "csh" || name == "tcsh" {
		args = args[1:] // they take -l only as the sole flag
	}
	// Every shell can run a program with a single-quoted argument, and they
	// agree on little else. The fence sets the answer apart from greetings.
	fence := environ.NewToken()
	script := `/bin/sh -c 'printf %s%s%s ` + fence + ` "$PATH" ` + fence + `'`

	stdout, stderr := stream.Excerpt{Tail: loginOutputCap}, stream.Excerpt{Tail: stderrKept}
	cmd := proctree.CommandContext(ctx, shell, append(args, script)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Settle, cmd.Grace = -1, loginGrace
	err := cmd.Run()

	if parts := bytes.Split(tailOf(&stdout), []byte(fence)); len(parts) >= 3 && len(parts[len(parts)-2]) > 0 {
		return string(parts[len(parts)-2]), nil // even if a logout script then failed
	}
	if err == nil {
		err = errors.New("it printed none")
	}
	return "", fmt.Errorf("mcpstdio: asking %s for its PATH: %w%s", printable.Escape(shell), err, quoteStderr(cmd, tailOf(&stderr)))
}
