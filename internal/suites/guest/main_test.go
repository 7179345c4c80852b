//go:build guest && linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// insideVariable holds the backend that is expected where the tests run again.
const insideVariable = "GUEST_BACKEND"

func TestMain(m *testing.M) {
	if _, err := os.Stat("/usr/local/bin/payload"); err != nil {
		fmt.Fprintln(os.Stderr, "these tests run only in a guest: use .ci/run guest")
		os.Exit(1)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A place is the words that run a command somewhere.
type place []string

var (
	here        = place{}
	login       = place{"ssh", "user@localhost"}
	inContainer = place{"docker", "run", "--rm", "--network=none", "--volume=/usr/local/bin:/usr/local/bin:ro", "busybox"}
)

func service(properties ...string) place {
	p := place{"systemd-run", "--quiet", "--pipe", "--wait", "--collect", "--expand-environment=no"}
	for _, property := range properties {
		p = append(p, "--property", property)
	}
	return p
}

// expect runs a line of shell, checks its status and that its output matches a
// pattern, and returns the output.
func (p place) expect(t *testing.T, script string, status int, pattern string) string {
	t.Helper()
	argv := slices.Concat(p, []string{"sh", "-c", script})
	if slices.Equal(p, login) {
		argv = slices.Concat(p, []string{script}) // sshd brings the shell
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(t, err)
	}
	if got := cmd.ProcessState.ExitCode(); got != status || !regexp.MustCompile("(?s)"+pattern).Match(out) {
		t.Errorf("%s\ngot status %d, want %d and %q:\n%s", script, got, status, pattern, out)
	}
	return strings.TrimSpace(string(out))
}

func shell(t *testing.T, script string) string {
	t.Helper()
	return here.expect(t, script, 0, "")
}

var imported = map[string]bool{}

// needImage gives a client the image "busybox".
func needImage(t *testing.T, client string) {
	if !imported[client] {
		shell(t, client+" import /busybox.tar busybox")
		imported[client] = true
	}
}
