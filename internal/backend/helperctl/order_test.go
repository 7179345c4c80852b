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

const initOS = "init os @"

// These are not among package helper's own tests, whose imports would delay its init.
func TestHelperRunsBeforePackageOS(t *testing.T) {
	exe, _ := os.Executable()
	// Emulators put the path in argv[0]'s place, or before it.
	for _, args := range [][]string{{helper.Guard}, {exe}, {"/run/rosetta/rosetta", exe, helper.Guard}} {
		if hello, trace := traceInits(t, true, args...); !hello || strings.Contains(trace, initOS) {
			t.Errorf("as %q: said hello %v, after\n%s", args, hello, trace)
		}
	}
}

// A stranger may choose a program's variables and arguments, and write to a socket that
// its parent gave it.
func TestOnlyAMarkedSocketMakesAHelper(t *testing.T) {
	if hello, trace := traceInits(t, false, helper.Guard); hello || !strings.Contains(trace, initOS) {
		t.Errorf("said hello %v, after\n%s", hello, trace)
	}
}

// The copies that traceInits starts run no test.
func init() {
	if os.Getenv("PROCTREE_HELPER") != "" {
		syscall.Exit(0)
	}
}

// traceInits runs this program with a guard's variables, and a socket as descriptor 3. It
// returns whether the program said Hello, and the packages that it initialised.
func traceInits(t *testing.T, marked bool, args ...string) (hello bool, trace string) {
	t.Helper()
	hostEnd, helperEnd, err := helper.Pair()
	if err == nil && !marked {
		err = syscall.SetsockoptInt(int(helperEnd), syscall.SOL_SOCKET, syscall.SO_BROADCAST, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	ours, theirs := os.NewFile(uintptr(hostEnd), "ours"), os.NewFile(uintptr(helperEnd), "theirs")
	exe, _ := os.Executable()
	var stderr strings.Builder
	cmd := &exec.Cmd{Path: exe, Args: args}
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
