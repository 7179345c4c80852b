package exec

import (
	"context"
	"errors"
	"fmt"
	"io"
	osexec "os/exec"
	"reflect"
	"runtime"
	"strings"

	"github.com/goproctree/go-proctree/internal/private"
)

// From converts a command that other code has built, and that has not been
// started. The new Cmd takes over its fields, its context and the pipes that were
// taken from it. Start and wait for the new one only: it sets the Process and
// ProcessState of both.
func From(cmd *osexec.Cmd) (*Cmd, error) {
	if cmd.Process != nil {
		return nil, errors.New("exec: already started")
	}
	ctx, ctxErr := private.Field[context.Context](cmd, "ctx")
	childEnds, childErr := private.Field[[]io.Closer](cmd, "childIOFiles")
	hostEnds, hostErr := private.Field[[]io.Closer](cmd, "parentIOPipes")
	if err := errors.Join(ctxErr, childErr, hostErr); err != nil {
		return nil, fmt.Errorf("exec: cannot convert the command: %w", err)
	}
	c := &Cmd{
		Path: cmd.Path, Args: cmd.Args, Env: cmd.Env, Dir: cmd.Dir,
		Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr,
		ExtraFiles: cmd.ExtraFiles, SysProcAttr: cmd.SysProcAttr,
		Err: cmd.Err, Cancel: cmd.Cancel, WaitDelay: cmd.WaitDelay,

		ctx: *ctx, origin: cmd,
	}
	c.pipes().Adopt(*childEnds, *hostEnds)
	if killsOnlyTheRoot(cmd.Cancel) {
		c.Cancel = c.kill
	}
	return c, nil
}

// killsOnlyTheRoot recognises the Cancel that os/exec's CommandContext sets. Were
// it missed, the rest of the tree would still be killed, after the grace.
func killsOnlyTheRoot(cancel func() error) bool {
	if cancel == nil {
		return false
	}
	entry := reflect.ValueOf(cancel).Pointer()
	file, _ := runtime.FuncForPC(entry).FileLine(entry)
	return strings.HasSuffix(file, "os/exec/exec.go")
}
