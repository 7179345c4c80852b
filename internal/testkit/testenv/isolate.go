package testenv

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const variable = "PROCTREE_TEST_ISOLATED"

// InOwnProcess is for a test that changes or counts something process-wide:
//
//	if !testenv.InOwnProcess(t) {
//		return
//	}
//
// It runs the test again in a new process, where it returns true, and passes the
// outcome on to t. Each prepare function may adjust the command.
func InOwnProcess(t *testing.T, prepare ...func(*exec.Cmd)) bool {
	t.Helper()
	if os.Getenv(variable) == t.Name() {
		return true
	}
	exe, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.Command(exe, "-test.run="+pattern, "-test.v", "-test.timeout=55s")
	cmd.Env = append(os.Environ(), variable+"="+t.Name(), "GORACE=atexit_sleep_ms=0")
	for _, adjust := range prepare {
		adjust(cmd)
	}
	out, err := cmd.CombinedOutput()
	switch {
	case err == nil && strings.Contains(string(out), "--- SKIP: "+t.Name()+" "):
		t.Skipf("%s", out)
	case err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" "):
		t.Fatalf("in its own process: %v\n%s", err, out)
	}
	return false
}
