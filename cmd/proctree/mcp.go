package main

import (
	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/dispatch"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcpcheck"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcpps"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcprun"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcpwrap"
)

func mcpCommand() *cli.Command {
	return dispatch.Group("mcp", "run, check, find and protect MCP servers that speak over stdio",
		mcprun.Command(),
		mcpcheck.Command(),
		mcpps.PsCommand(),
		mcpps.CleanCommand(),
		mcpwrap.WrapCommand(),
		mcpwrap.UnwrapCommand(),
	)
}
