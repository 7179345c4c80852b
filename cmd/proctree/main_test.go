package main

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// ample is a --timeout that a test waits out, and by which its fixtures must be
// ready even on a slow machine.
const ample = 8 * time.Second

// roles are programs that the test binary can be, named by its first argument.
var roles = map[string]func(args []string){}

// TestMain makes the test binary the command itself, unless its first argument is
// one of go test's flags or a role.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		time.AfterFunc(fixture.Lifetime, func() { syscall.Exit(fixture.ExitExpired) })
		if role := roles[os.Args[1]]; role != nil {
			role(os.Args[2:])
			syscall.Exit(0)
		}
		main()
	}
	// The race detector would make each of our children sleep before it exits.
	if err := os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// proctreeCommand returns the command, kept away from the terminal that the
// tests may be running in. It is killed if it hangs or outlasts t.
func proctreeCommand(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), witness.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, fixture.Path(), args...)
	cmd.SysProcAttr = detached()
	cmd.WaitDelay = witness.Patience
	return cmd
}

type outcome struct {
	stdout, stderr string
	status         int
}

func runProctree(t *testing.T, args ...string) outcome {
	t.Helper()
	return startCommand(t, proctreeCommand(t, args...))()
}

// startCommand starts cmd, capturing the output that it has no other place for.
func startCommand(t *testing.T, cmd *exec.Cmd) (wait func() outcome) {
	t.Helper()
	var stdout, stderr strings.Builder
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return func() outcome {
		t.Helper()
		if err := cmd.Wait(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

// expect checks the exit status, and stderr against a regular expression.
func (o outcome) expect(t *testing.T, status exitStatus, stderr string) {
	t.Helper()
	if o.status != int(status) || !regexp.MustCompile(stderr).MatchString(o.stderr) {
		t.Errorf("got status %d and stderr:\n%s\nwant status %d and a match for %s", o.status, o.stderr, status, stderr)
	}
}

// runArgs is "run", the flags, and a fixture that runs steps.
func runArgs(flags string, steps ...fixture.Step) []string {
	return append(strings.Fields("run "+flags), fixture.Argv(steps...)...)
}

func TestHelpVersionAndCompletion(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--version":       "proctree version " + buildVersion(),
		"--help":          "proctree doctor",
		"run --help":      "go test -exec",
		"help run":        "--timeout DURATION",
		"completion bash": "complete -o",

		"--generate-shell-completion":               "doctor",
		"run --fail --generate-shell-completion":    "--fail-on-leak",
		"run --backend --generate-shell-completion": "polling",
	} {
		got := runProctree(t, strings.Fields(args)...)
		got.expect(t, 0, `^$`)
		if !strings.Contains(got.stdout, want) || strings.Contains(got.stdout, specimenName) {
			t.Errorf("proctree %s printed:\n%s\nwant %q and no hidden command", args, got.stdout, want)
		}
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
		runProctree(t, runArgs(flags, board.Mark("started"))...).expect(t, exitFailure, cause)
		if len(board.Marks("started")) > 0 {
			t.Fatalf("%s: the command was started", flags)
		}
	}
	runProctree(t, "run").expect(t, exitFailure, `no command to run \(see 'proctree run --help'\)`)
	runProctree(t, "run", "").expect(t, exitFailure, `^proctree: the command is empty`)
	runProctree(t, "walk").expect(t, exitFailure, `unknown command "walk"`)
	runProctree(t, "doctor", "who").expect(t, exitFailure, `unexpected argument "who"`)
	runProctree(t, "--log-json").expect(t, exitFailure, `COMMANDS`)
}
