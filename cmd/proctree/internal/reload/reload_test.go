package reload

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
)

func TestMain(m *testing.M) {
	cmdtest.Roles["wrapper"] = func([]string) {
		requests, ends := Requests(), signals.CatchEnd()
		fmt.Println("ready")
		for {
			select {
			case <-requests:
				fmt.Println("reload")
			case sig := <-ends:
				fmt.Println(sig)
				return
			}
		}
	}
	cmdtest.Main(m)
}

func TestSend(t *testing.T) {
	cmd := cmdtest.Command(t, "wrapper")
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	wait, lines := cmdtest.Start(t, cmd), bufio.NewReader(stdout)
	expect := func(want string) {
		t.Helper()
		if got, err := lines.ReadString('\n'); got != want+"\n" {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
	expect("ready")
	pid, yes, no := cmd.Process.Pid, func() bool { return true }, func() bool { return false }

	if err := Send(pid, no); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("to a process that is not vouched for: %v", err)
	}
	for range 3 {
		if err := Send(pid, yes); err != nil {
			t.Fatal(err)
		}
		expect("reload")
	}

	// Requests to end come in order, so this one would follow any that a reload was taken for.
	want := "terminated\n"
	if cmd.Process.Signal(syscall.SIGTERM) != nil { // Windows cannot
		want, _ = "", cmd.Process.Kill()
	}
	if rest, _ := io.ReadAll(lines); string(rest) != want {
		t.Errorf("at the end it said %q, want %q", rest, want)
	}
	wait()
}
