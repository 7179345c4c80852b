package main

import (
	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcpcheck"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcpps"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcprun"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/mcpwrap"
)

func mcpCommand() *cli.Command {
	return cmdline.Group("mcp", "run, check, find and protect MCP servers that speak over stdio",
		mcprun.Command(),
		mcpcheck.Command(),
		mcpps.PsCommand(),
		mcpps.CleanCommand(),
		mcpps.RestartCommand(),
		mcpwrap.WrapCommand(),
		mcpwrap.UnwrapCommand(),
	)
}
