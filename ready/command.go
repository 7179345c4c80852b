package ready

import (
	"context"
	"fmt"
	"strings"

	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/proctree"
)

// commandLines is how much of a failed command's output is quoted.
const commandLines = 3

// runCommand is the probe of cmd:. It returns when nothing is left of the command.
func (c Condition) runCommand(ctx context.Context, server *engine.Tree) error {
	like, held := server.Setting()
	args, attr := engine.Shell(c.command, like.SysProcAttr)
	check := proctree.CommandContext(ctx, args[0], args[1:]...)
	check.Env, check.Dir, check.SysProcAttr = like.Env, like.Dir, attr
	check.Options = proctree.Options{Drivers: held.Drivers, NoHelper: held.NoHelper, Settle: -1, Grace: -1}
	said := &stream.Excerpt{Tail: tailBytes}
	check.Stdout, check.Stderr = said, said

	err := check.Run()
	result := check.Result()
	switch {
	case result != nil && result.Exit.Success():
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case result == nil:
		return fmt.Errorf("the command cannot start: %w", err)
	}
	secrets := server.Redactor()
	secrets.AddSecrets(args, strings.Fields(c.command)) // the line may set variables
	if lines := lastOf(said, commandLines, secrets); len(lines) > 0 {
		return fmt.Errorf("the command ended with %v: %s", result.Exit, strings.Join(lines, "; "))
	}
	return fmt.Errorf("the command ended with %v", result.Exit)
}
