//go:build unix

package helperctl

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/helper"
)

// This is not among package helper's own tests, whose imports would delay its init.
func TestHelperRunsBeforePackageOS(t *testing.T) {
	const initOS = "init os @"
	if hello, trace := traceInits(t, true); !hello || strings.Contains(trace, initOS) {
		t.Errorf("as a helper: said hello %v, after\n%s", hello, trace)
	}
	// Stray variables do not turn a program into a helper.
	if hello, trace := traceInits(t, false); hello || !strings.Contains(trace, initOS) {
		t.Errorf("with its own arguments: said hello %v, after\n%s", hello, trace)
	}
}

// traceInits runs this program as a guard, with a socket as descriptor 3. It
// returns whether the program said Hello, and the packages that it initialised.
func traceInits(t *testing.T, asRole bool) (hello bool, trace string) {
	t.Helper()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	syscall.CloseOnExec(pair[0])
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	exe, _ := os.Executable()
	var stderr strings.Builder
	cmd := exec.Command(exe, "-test.run=^$")
	if asRole {
		cmd.Args = []string{helper.Guard}
	}
	cmd.Env = []string{"PROCTREE_HELPER=" + helper.Guard, "PROCTREE_HELPER_FD=3", "GODEBUG=inittrace=1", "GORACE=atexit_sleep_ms=0"}
	cmd.Stderr, cmd.ExtraFiles = &stderr, []*os.File{theirs}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	theirs.Close()
	hello = helper.Receive(ours, &helper.Hello{}) == nil
	ours.Close()
	if err := cmd.Wait(); err != nil {
		t.Fatal(err, stderr.String())
	}
	return hello, stderr.String()
}
