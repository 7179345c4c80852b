// Proctree runs a command and makes sure that everything it starts ends with it.
//
// Usage:
//
//	proctree run [FLAG...] [--] COMMAND [ARG...]
//	proctree ps [--json] (PID... | --port N...)
//	proctree kill [FLAG...] (PID... | --port N...)
//	proctree mcp run [FLAG...] [--] COMMAND [ARG...]
//	proctree mcp check [FLAG...] (--all | --config FILE [NAME...] | [--] COMMAND [ARG...])
//	proctree mcp (ps | clean) [FLAG...]
//	proctree mcp restart [FLAG...] NAME...
//	proctree mcp (wrap | unwrap) [FLAG...] (--all | --config FILE [NAME...])
//	proctree doctor [--json]
//
// Run "proctree help COMMAND" for a command's flags and examples.
package main

import (
	"os"
	"runtime/debug"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/doctor"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/kill"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/ps"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/run"
	"github.com/goproctree/go-proctree/internal/mcpfile"
)

// version is set in releases with -ldflags "-X main.version=v1.2.3".
var version string

func main() {
	os.Args = mcpfile.Rewrapped(os.Args, os.Getenv(mcpfile.WrapperVariable))
	_ = os.Unsetenv(mcpfile.WrapperVariable) // it is not for the server
	cmdline.Main(rootCommand())
}

func rootCommand() *cli.Command {
	root := &cli.Command{
		Name:    "proctree",
		Usage:   "run a command, and end everything it starts",
		Version: buildVersion(),
		Description: `Examples:
  proctree run --timeout 10m --fail-on-leak -- go test ./...
  proctree kill --port 3000
  proctree mcp run -- npx -y @modelcontextprotocol/server-everything
  proctree doctor`,
		Commands: append([]*cli.Command{
			run.Command(),
			ps.Command(),
			kill.Command(),
			mcpCommand(),
			doctor.Command(),
			doctor.SpecimenCommand(),
		}, run.HiddenCommands()...),
	}
	for _, c := range []*cli.Command{root.Command("run"), root.Command("mcp").Command("run"), root.Command("mcp").Command("check")} {
		c.Before = cmdline.WarnIfUnguarded
	}
	return root
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
