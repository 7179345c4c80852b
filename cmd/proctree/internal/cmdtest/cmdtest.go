// Package cmdtest runs the proctree command for end-to-end tests.
package cmdtest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// Ample is a --timeout that a test waits out, and by which its fixtures must be
// ready even on a slow machine.
const Ample = 8 * time.Second

// Roles are programs that the test binary can be, named by its first argument.
var Roles = map[string]func(args []string){}

// Main is a package's TestMain. It makes the test binary a proctree that has these
// commands, unless its first argument is one of go test's flags or a role.
func Main(m *testing.M, commands ...*cli.Command) {
	MainOf(m, &cli.Command{Name: "proctree", Version: "test", Commands: commands})
}

// MainOf is [Main] for a whole root command.
func MainOf(m *testing.M, root *cli.Command) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		time.AfterFunc(fixture.Lifetime, func() { syscall.Exit(fixture.ExitExpired) })
		if role := Roles[os.Args[1]]; role != nil {
			role(os.Args[2:])
			syscall.Exit(0)
		}
		cmdline.Main(root)
	}
	testenv.RunAtOnce(max(8, runtime.GOMAXPROCS(0)))
	// The race detector would make each of our children sleep before it exits.
	if err := os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	if err := os.Unsetenv("GITHUB_ACTIONS"); err != nil { // the tests expect no annotations
		panic(err)
	}
	os.Exit(m.Run())
}

// Command returns the command with these arguments, kept away from the terminal that the
// tests may be running in. It is killed if it hangs or outlasts t.
func Command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), witness.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, fixture.Path(), args...)
	cmd.SysProcAttr = detached()
	cmd.WaitDelay = witness.Patience
	return cmd
}

// EnvAt returns an environment in which every host's files are below home. It keeps only
// what a process needs, since many variables lead to the developer's own files.
func EnvAt(home string) []string {
	env := []string{"HOME=" + home, "USERPROFILE=" + home, "LOCALAPPDATA=" + filepath.Join(home, "AppData", "Local")}
	needed := regexp.MustCompile(`(?i)^(PATH|PATHEXT|SYSTEMROOT|COMSPEC|TE?MP|TMPDIR|GO\w+|WINE\w*|PROCTREE_\w+)=`)
	for _, entry := range os.Environ() {
		if needed.MatchString(entry) {
			env = append(env, entry)
		}
	}
	return env
}

// An Outcome is what a command wrote, and its exit status.
type Outcome struct {
	Stdout, Stderr string
	Status         int
}

// Run runs the command to its end.
func Run(t *testing.T, args ...string) Outcome {
	t.Helper()
	return Start(t, Command(t, args...))()
}

// Start starts cmd, capturing the output that it has no other place for.
func Start(t *testing.T, cmd *exec.Cmd) (wait func() Outcome) {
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
	return func() Outcome {
		t.Helper()
		if err := cmd.Wait(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		return Outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

// Expect checks the exit status, and stderr against a regular expression.
func (o Outcome) Expect(t *testing.T, status cmdline.Status, stderr string) {
	t.Helper()
	if o.Status != int(status) || !regexp.MustCompile(stderr).MatchString(o.Stderr) {
		t.Errorf("got status %d and stderr:\n%s\nwant status %d and a match for %s", o.Status, o.Stderr, status, stderr)
	}
}

// RunArgs is "run", the flags, and a fixture that runs steps.
func RunArgs(flags string, steps ...fixture.Step) []string {
	return append(strings.Fields("run "+flags), fixture.Argv(steps...)...)
}

// Signal signals a started command.
func Signal(t *testing.T, cmd *exec.Cmd, sig syscall.Signal) {
	t.Helper()
	if err := cmd.Process.Signal(sig); err != nil {
		t.Fatal(err)
	}
}
