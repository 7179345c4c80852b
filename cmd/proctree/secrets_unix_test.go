//go:build unix

package main

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

// secretArgs hold a secret in each way. Only the environment marks the last.
var secretArgs = []string{"-H", "Authorization: Bearer s3cr3t-a", "postgres://u:s3cr3t-b@db", "--token", "s3cr3t-c", "s3cr3t-d"}

// withSecrets is a shell that runs steps, and meanwhile has secretArgs on its command line.
func withSecrets(steps ...fixture.Step) []string {
	return append([]string{"sh", "-c", quoteForShell(fixture.Argv(steps...)) + "; exit", "sh"}, secretArgs...)
}

func quoteForShell(args []string) (line string) {
	for _, arg := range args {
		line += "'" + strings.ReplaceAll(arg, "'", `'\''`) + "' "
	}
	return line
}

// expectRedacted runs the command, which must say want and no secret.
func expectRedacted(t *testing.T, want string, args ...string) cmdtest.Outcome {
	t.Helper()
	cmd := cmdtest.Command(t, args...)
	cmd.Env = append(os.Environ(), "DEPLOY_TOKEN=s3cr3t-d")
	o := cmdtest.Start(t, cmd)()
	if said := o.Stdout + o.Stderr; strings.Contains(said, "s3cr3t") || !strings.Contains(said, want) {
		t.Errorf("%q said\n%s\nwant %q and no secret", args, said, want)
	}
	return o
}

const redactedArgs = `postgres://u:***@db --token *** ${DEPLOY_TOKEN}`

func TestLeftoversShowNoSecret(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"", "--log-json", "--report /dev/stdout"} {
		board := fixture.NewBoard(t)
		script := `"$@" >/dev/null 2>&1 & ` + quoteForShell(fixture.Argv(board.After("up")))
		args := append(strings.Fields("run --settle 0 "+flags), "sh", "-c", script, "sh")
		o := expectRedacted(t, "leftover", append(args, withSecrets(board.Mark("up"), fixture.Hang())...)...)
		if flags != "" && !strings.Contains(o.Stdout+o.Stderr, redactedArgs) || o.Stdout != "" && !json.Valid([]byte(o.Stdout)) {
			t.Errorf("with %s: %+v", flags, o)
		}
	}
}

func TestRunningTreesShowNoSecret(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	tree := cmdtest.Command(t)
	tree.Path, tree.Args = "/bin/sh", withSecrets(board.Mark("up"), fixture.Hang())
	wait := cmdtest.Start(t, tree)
	board.Await(t, "up")
	pid := strconv.Itoa(tree.Process.Pid)
	expectRedacted(t, redactedArgs, "ps", "--json", pid)
	expectRedacted(t, "sh -c", "ps", pid)
	expectRedacted(t, "sh -c", "kill", pid)
	wait()
}

func TestErrorsShowNoSecret(t *testing.T) {
	t.Parallel()
	for _, log := range []string{"--log-json=false", "--log-json"} {
		expectRedacted(t, redactedArgs, "run", log, "--with", `: -H "Authorization: Bearer s3cr3t-a" `+strings.Join(secretArgs[2:], " "), "--ready", "log:never", "true")
		expectRedacted(t, "malformed", "run", log, "--with", "true", "--ready", "http://u:s3cr3t/a@localhost", "true")
		expectRedacted(t, "token=***", "run", log, "--ready", "http://localhost/?token=s3cr3t", "true")
		expectRedacted(t, "--password ***", "run", log, "server --password s3cr3t")
		expectRedacted(t, "u:***@db", "run", log, "psql postgres://u:s3cr3t@db/x")
	}
	for _, format := range []string{"--json=false", "--json"} {
		expectRedacted(t, "refused ***", "mcp", "check", format, "sh", "-c", `echo "refused $2" >&2`, "sh", "--api-key", "s3cr3t-a")
	}
}

func TestOutputOfTheTreeIsNotRedacted(t *testing.T) {
	t.Parallel()
	if o := cmdtest.Run(t, "run", "echo", "--token", "s3cr3t"); o.Stdout != "--token s3cr3t\n" {
		t.Errorf("got %+v", o)
	}
}
