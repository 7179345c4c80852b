//go:build unix

package cmdline

import (
	"context"

	"github.com/hashicorp/go-hclog"
	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/internal/backend/helperctl"
)

// WarnIfUnguarded is the Before of a command that starts trees. It says if they
// would outlive it, unless the user asked for that.
func WarnIfUnguarded(ctx context.Context, c *cli.Command) (context.Context, error) {
	if err := helperctl.Check(); err != nil && !c.Bool("no-helper") {
		console.New(c).Say(hclog.Warn, "if proctree is killed, what it started will run on: "+err.Error(), nil)
	}
	return ctx, nil
}
