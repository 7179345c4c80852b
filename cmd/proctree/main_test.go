package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/doctor"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

func TestMain(m *testing.M) {
	cmdtest.Roles["echo-args"] = func(args []string) { fmt.Fprintln(os.Stderr, strings.Join(args, " ")) }
	cmdtest.MainOf(m, rootCommand())
}

func TestHelpVersionAndCompletion(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--version":       "proctree version " + buildVersion(),
		"--help":          "proctree doctor",
		"run --help":      "go test -exec",
		"help run":        "--timeout DURATION",
		"completion bash": "--generate-proctree-completion",
		"completion fish": "--generate-proctree-completion",

		"--generate-proctree-completion":               "doctor",
		"run --fail --generate-shell-completion":       "--fail-on-leak",
		"run --backend --generate-proctree-completion": "polling",
	} {
		got := cmdtest.Run(t, strings.Fields(args)...)
		got.Expect(t, 0, `^$`)
		if !strings.Contains(got.Stdout, want) || strings.Contains(got.Stdout, doctor.SpecimenCommand().Name) {
			t.Errorf("proctree %s printed:\n%s\nwant %q and no hidden command", args, got.Stdout, want)
		}
	}
}

func TestCompletionWordOfAnotherProgram(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"run", "run --", "mcp run", "mcp run --"} {
		args := append(strings.Fields(command), fixture.Path(), "echo-args", "--generate-shell-completion")
		cmdtest.Run(t, args...).Expect(t, 0, "^--generate-shell-completion\n$")
		args[len(args)-1] = "--generate-proctree-completion"
		cmdtest.Run(t, args...).Expect(t, 0, "^$")
	}
}

func TestMisuseStartsNothing(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	for flags, cause := range map[string]string{
		"--timeout soon":      `"soon" for flag -+timeout: want a duration`,
		"--grace=-1s":         `cannot be negative`,
		"--signal NOPE":       `want a signal`,
		"--memory 5X":         `want a size`,
		"--processes 0":       `from 1 up`,
		"--cpus NaN":          `above 0`,
		"--backend chroot":    `unknown backend: this system has .*polling`,
		"--require speed":     `unknown guarantee "speed"`,
		"--log-level chatty":  `want debug, info`,
		"--report=":           `the path is empty`,
		"--frobnicate\x1b[2J": `not defined: -+frobnicate\\`,

		"--backend polling --require contained": `(?i)contained`,
		"--backend polling --memory 1G":         `(?i)limit`,
		"--backend polling --cgroup-parent /x":  `--cgroup-parent`,
	} {
		cmdtest.Run(t, cmdtest.RunArgs(flags, board.Mark("started"))...).Expect(t, cmdline.ExitFailure, cause)
		if len(board.Marks("started")) > 0 {
			t.Fatalf("%s: the command was started", flags)
		}
	}
	cmdtest.Run(t, "run").Expect(t, cmdline.ExitFailure, `no command to run \(see 'proctree run --help'\)`)
	cmdtest.Run(t, "run", "").Expect(t, cmdline.ExitFailure, `^proctree: the command is empty`)
	cmdtest.Run(t, "walk").Expect(t, cmdline.ExitFailure, `unknown command "walk"`)
	cmdtest.Run(t, "doctor", "who").Expect(t, cmdline.ExitFailure, `unexpected argument "who"`)
	cmdtest.Run(t, "--log-json").Expect(t, cmdline.ExitFailure, `COMMANDS`)
}
