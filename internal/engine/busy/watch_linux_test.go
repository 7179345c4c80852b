package busy

import (
	"bufio"
	"os"
	"os/exec"
	"testing"
)

// On a busy machine the first look may also be the last that the settle time allows.
func TestOneLookCannotRuleOutAJob(t *testing.T) {
	for script, want := range map[string]bool{
		`exec 3>archive; echo; while [ $((i += 1)) -lt 9000000 ]; do :; done`: true,
		`echo; while [ $((i += 1)) -lt 9000000 ]; do :; done`:                 false,
	} {
		cmd := exec.Command("/bin/sh", "-c", script)
		cmd.Dir = t.TempDir()
		out, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		_, _ = bufio.NewReader(out).ReadByte()
		watch := New([]*os.File{os.Stdin, os.Stdout, os.Stderr})
		if working, unsure := watch.Working([]int{cmd.Process.Pid}); len(working) > 0 || unsure != want {
			t.Errorf("%s: working %v and unsure %v, want none and %v", script, working, unsure, want)
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}
