//go:build darwin || linux

package mcpps

import (
	"encoding/json"
	"runtime"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/internal/mcpfile"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
)

func TestTheKeyListenerIsNoServer(t *testing.T) {
	s := newScene(t)
	entry := s.wrapped("--on-demand")
	s.configureAll(map[string]configEntry{"notes": entry})
	keyboard, terminal, err := pty.Open()
	testenv.Need(t, testenv.Pty, err)
	defer keyboard.Close()
	defer terminal.Close()
	cmd, _ := s.command(entry)
	cmd.Stderr, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	witness.Eventually(t, "a wrapper that is asleep beside its listener", func() bool {
		servers, _ := s.listing()
		return len(servers[0].Copies) == 1 && len(servers[0].Copies[0].Processes) == 2 && servers[0].Copies[0].Asleep
	})
	s.wantRestart("notes", 0, "asleep")
}

func TestAStoppedWrapper(t *testing.T) {
	s := newScene(t)
	entry := s.wrapped("--on-demand")
	s.configureAll(map[string]configEntry{"notes": entry})
	stopped := s.use(entry)
	must(t, syscall.Kill(stopped.wrapper.Pid, syscall.SIGSTOP))
	s.wantRestart("--timeout 50ms notes", cmdline.ExitTimeout, stopped.says("notes", "still running"))

	must(t, stopped.stdin.Close())
	must(t, stopped.stdout.Close())
	witness.Eventually(t, "an orphan", func() bool { // another test's fork may hold the pipes for a moment
		servers, _ := s.listing()
		return servers[0].Copies[0].State == orphan
	})
	s.run("clean", "--yes").Expect(t, 0, "^$")
	witness.Gone(t, stopped.all()...)
}

func TestRestartFindsTheWordsThatCodexDropped(t *testing.T) {
	s := newScene(t)
	entry := s.wrapped("--on-demand")
	s.configureAll(map[string]configEntry{"notes": entry})
	rest := len(entry.Args) - 1 // with all its arguments, the wrapper would take itself for the fixture
	words, err := json.Marshal(append([]string{entry.Command}, entry.Args[:rest]...))
	must(t, err)
	used := s.use(configEntry{Command: entry.Command, Args: entry.Args[rest:], Env: map[string]string{mcpfile.WrapperVariable: string(words)}})
	s.wantRestart("notes", 0, used.says("notes", "ended"))
}

func TestRootRestartsOnlyItsOwn(t *testing.T) {
	testenv.NeedRoot(t)
	if runtime.GOOS != "linux" {
		t.Skip("another user cannot reach this program here")
	}
	s := newScene(t)
	entry := s.wrapped("--on-demand")
	s.configureAll(map[string]configEntry{"notes": entry})
	cmd, _ := s.command(entry)
	cmd.Path, cmd.Dir = "/proc/self/exe", "/"
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	s.wantRestart("notes", 0, "^notes: not running$")
}
