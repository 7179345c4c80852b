package busy

import (
	"bufio"
	"os"
	"os/exec"
	"testing"
)

// On a busy machine the first look may also be the last that the settle time allows.
func TestOneLookShowsAJob(t *testing.T) {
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
		if got := len(watch.Working([]int{cmd.Process.Pid})) > 0; got != want {
			t.Errorf("%s: working is %v, want %v", script, got, want)
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}
