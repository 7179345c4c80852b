//go:build unix

package child

import (
	"io"
	"os/exec"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/proctree/driver"
)

// startShell runs script once the returned input is closed.
func startShell(t *testing.T, script string) (*exec.Cmd, io.Closer) {
	t.Helper()
	cmd := exec.Command("/bin/sh", "-c", "read line; "+script)
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // both fail if the test has waited
		_ = cmd.Wait()
	})
	return cmd, input
}

func TestAwaitExitLeavesTheZombie(t *testing.T) {
	for script, want := range map[string]driver.Exit{
		"exit 0":        {},
		"exit 255":      {Code: 255},
		"kill -KILL $$": {Code: -1, Signal: syscall.SIGKILL},
	} {
		cmd, input := startShell(t, script)
		pid := cmd.Process.Pid
		if s, exited := pollExit(pid); exited {
			t.Fatalf("%s: %v before it could run", script, s.exit)
		}
		input.Close()
		for _, when := range []string{"running", "a zombie"} {
			if got := awaitExit(pid).exit; got != want {
				t.Errorf("%s, watched when %s: %v, want %v", script, when, got, want)
			}
		}
		if err := cmd.Wait(); cmd.ProcessState == nil {
			t.Errorf("%s: nothing was left to reap: %v", script, err)
		}
		if got := awaitExit(pid).exit; !got.Unknown {
			t.Errorf("%s, reaped elsewhere: %v", script, got)
		}
	}
}

func TestStoppedChildHasNotExited(t *testing.T) {
	cmd, input := startShell(t, "kill -STOP $$; exit 3")
	pid := cmd.Process.Pid
	exit := make(chan status, 1)
	go func() { exit <- awaitExit(pid) }()
	input.Close()

	var ws syscall.WaitStatus
	if _, err := syscall.Wait4(pid, &ws, syscall.WUNTRACED, nil); err != nil {
		t.Fatal(err)
	}
	if s, exited := pollExit(pid); exited {
		t.Errorf("pollExit reports %v for a stopped child", s.exit)
	}
	if err := cmd.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	if got := (<-exit).exit; got.Code != 3 {
		t.Errorf("got %v, want exit status 3", got)
	}
}
