//go:build unix

package kill_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

// shell runs a script until it prints a line. In it, NAP is a sleep that living finds.
func shell(t *testing.T, attr *syscall.SysProcAttr, script string) (pid int, living func() []witness.Process) {
	seconds := fmt.Sprintf("50.%09d", rand.IntN(1e9))
	living = func() []witness.Process {
		found, err := witness.Find(seconds)
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	cmd := exec.Command("/bin/sh", "-c", strings.ReplaceAll(script, "NAP", "sleep "+seconds))
	cmd.SysProcAttr = attr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		for _, p := range living() {
			_ = p.Kill()
		}
	})
	if _, err := stdout.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	return cmd.Process.Pid, living
}

// breeder forks without pause, 300 times.
const breeder = `i=0; while [ $i -lt 300 ]; do NAP & i=$((i+1)); [ $i = 5 ] && echo; sleep 0.001; done; wait`

func TestOrphansOfTheKill(t *testing.T) {
	t.Parallel()
	const lastChild = `trap 'NAP & exit' TERM; NAP & echo; wait`
	for name, test := range map[string]struct {
		attr   *syscall.SysProcAttr
		script string
	}{
		"born as the request arrives": {nil, breeder},
		"born as the kill arrives":    {nil, `trap '' TERM; ` + breeder},
		"born in answer, in a group":  {&syscall.SysProcAttr{Setpgid: true}, lastChild},
		"born earlier, in a session":  {&syscall.SysProcAttr{Setsid: true}, `(NAP &); ` + lastChild},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pid, living := shell(t, test.attr, test.script)
			cmdtest.Run(t, "kill", "--grace", "200ms", strconv.Itoa(pid)).Expect(t, 0, "^$")
			witness.Gone(t, living()...)
		})
	}
}

func TestTheRestOfAPipelineIsLeft(t *testing.T) {
	t.Parallel()
	a, inA := shell(t, &syscall.SysProcAttr{Setpgid: true}, `NAP & echo; wait`)
	_, inB := shell(t, &syscall.SysProcAttr{Setpgid: true, Pgid: a}, `(NAP &); echo; exec NAP`)
	witness.Eventually(t, "b and its orphan", func() bool { return len(inB()) == 2 })
	b := inB()
	cmdtest.Run(t, "kill", strconv.Itoa(a)).Expect(t, 0, "^$")
	witness.Gone(t, inA()...)
	witness.Alive(t, b...)
}

func TestSignalAndGrace(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "cleaned")
	pid, _ := shell(t, nil, `trap 'sleep 0.2; : >"`+file+`"; exit' USR1; NAP & echo; wait`)
	cmdtest.Run(t, "kill", "--signal", "USR1", "--grace", "1h", strconv.Itoa(pid)).Expect(t, 0, "^$")
	if _, err := os.Stat(file); err != nil {
		t.Errorf("it did not clean up: %v", err)
	}
}

// The test is the root's parent, and so hears of the freeze at once.
func TestAKilledKillLeavesNothingFrozen(t *testing.T) {
	t.Parallel()
	pid, living := shell(t, nil, `trap '' TERM; `+breeder)
	killer := cmdtest.Command(t, "kill", "--grace", "0", strconv.Itoa(pid))
	wait := cmdtest.Start(t, killer)
	var status syscall.WaitStatus
	for _, err := 0, error(syscall.EINTR); err == syscall.EINTR; {
		_, err = syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
	}
	_ = killer.Process.Kill() // it may have won the race
	wait()
	witness.Eventually(t, "the tree's end", func() bool { return len(living()) == 0 })
}

func TestAKillIsNeverSilent(t *testing.T) {
	t.Parallel()
	board := fixture.NewBoard(t)
	_, pid := start(t, 1, fixture.Spawn(fixture.Plain, fixture.IgnoreStop(), board.Mark("deaf"), fixture.Hang()), board.After("deaf"))
	got := cmdtest.Run(t, "kill", "--grace", "1s", pid)
	got.Expect(t, 0, "^$")
	_, killed, _ := strings.Cut(got.Stdout, "had to kill ")
	wantListed(t, killed, "1 process:", board.Processes()...)
	board.Gone(t)
}

func TestASparedProgramIsNamedOnce(t *testing.T) {
	t.Parallel()
	pid, living := shell(t, nil, `NAP & echo; wait`)
	var kept []witness.Process
	witness.Eventually(t, "the exec of sleep", func() bool {
		got := cmdtest.Run(t, "kill", "--dry-run", "--keep", "sleep", strconv.Itoa(pid))
		return strings.Contains(got.Stdout, "would spare 1 process:")
	})
	for _, p := range living() {
		if p.Pid != pid {
			kept = append(kept, p)
		}
	}
	got := cmdtest.Run(t, "kill", "--keep", "sleep", strconv.Itoa(pid))
	got.Expect(t, 0, "^$")
	wantListed(t, got.Stdout, "ended 1 process:", kept...)
	if len(kept) != 1 || !strings.Contains(got.Stdout, "spared 1 process:") {
		t.Errorf("%v is not said to be spared:\n%s", kept, got.Stdout)
	}
	witness.Alive(t, kept...)
}
