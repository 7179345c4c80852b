package cmdline

import (
	"context"

	"github.com/urfave/cli/v3"
)

// WarnIfUnguarded has nothing to say here: a job ends with its host.
func WarnIfUnguarded(ctx context.Context, _ *cli.Command) (context.Context, error) { return ctx, nil }
