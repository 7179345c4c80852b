//go:build unix

package doccheck

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

// The README's first commands run as a new user's would, in an empty home folder. Only
// Go's caches are kept, so that nothing is downloaded.
func TestReadmeCommands(t *testing.T) {
	const repository = "../../.."
	readme, err := os.ReadFile(repository + "/README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, script, _ := strings.Cut(string(readme), "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	script, found := strings.CutSuffix(script, "go test ./...\n")
	if !found || strings.Contains(script, "go test") {
		t.Fatal("the first shell block must end with its only test command, which is not run here")
	}

	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	testenv.Need(t, "go", err)
	builds, modules, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	env := []string{
		"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"),
		"GOCACHE=" + builds, "GOMODCACHE=" + modules, "GOPROXY=off", "GOFLAGS=-buildvcs=false",
		"TEST_TELEMETRY_DIR=" + os.DevNull, // or the go command leaves a child that writes to the home folder
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir, cmd.Env = repository, env
		return cmd
	}
	testenv.Need(t, "the command's modules in Go's cache", command("go", "list", "-deps", "./cmd/proctree").Run())

	if out, err := command("sh", "-exc", script).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
