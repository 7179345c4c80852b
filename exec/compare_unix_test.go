//go:build unix

package exec_test

import (
	"context"
	"errors"
	"os"
	osexec "os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func init() { testenv.Unignore(os.Interrupt) }

func detaching() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// bothPackages runs test once with each.
func (all *together) bothPackages(t *testing.T, name string, test func(*testing.T, maker)) {
	all.run(t, name+"/ours", func(t *testing.T) { test(t, ours) })
	all.run(t, name+"/theirs", func(t *testing.T) { test(t, theirs) })
}

// slowWork outlasts the default linger and grace together.
const slowWork = 4 * time.Second

// Each of these passes with both packages.
func TestSameEndingsAsOSExec(t *testing.T) {
	t.Parallel()
	var all together
	defer all.Wait()
	for name, test := range map[string]func(*testing.T, maker){
		"late output":              lateOutput,
		"late input":               lateInput,
		"own Cancel":               ownCancel,
		"own Cancel and exit":      ownCancelAndExit,
		"a Cancel that waits":      waitingCancel,
		"a slow writer at the end": slowWriterAtTheEnd,
		"released during Wait":     releasedDuringWait,
		"Ctrl-C":                   func(t *testing.T, command maker) { ctrlC(t, command, false) },
		"Ctrl-C that is handled":   func(t *testing.T, command maker) { ctrlC(t, command, true) },
		"SIGINT to the group":      interruptedGroup,
		"signal to the parent":     signalToTheParent,
		"waited for by its pid":    waitedForByPid,
		"a group that is joined":   joinedGroup,
		"sidecar":                  sidecar,
		"paused host":              pausedHost,
	} {
		all.bothPackages(t, name, test)
	}
}

func lateOutput(t *testing.T, command maker) {
	c := command(t.Context(), testenv.NeedProgram(t, "bash"), "-c", "exec > >(sleep 2; cat); echo result")
	if out, err := c.methods.Output(); string(out) != "result\n" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
}

// A leftover reads more than a pipe holds, long after the command has exited.
func lateInput(t *testing.T, command maker) {
	const size = 1 << 20
	file := filepath.Join(t.TempDir(), "copy")
	c := command(t.Context(), "sh", "-c", `exec 3<&0; (sleep 1; cat >"$0.part"; mv "$0.part" "$0") <&3 &`, file)
	*c.stdin = strings.NewReader(strings.Repeat("x", size))
	must(t, c.methods.Run())
	witness.Eventually(t, "the copy", func() bool { _, err := os.Stat(file); return err == nil })
	if text, _ := os.ReadFile(file); len(text) != size {
		t.Errorf("it got %d bytes", len(text))
	}
}

// flusher does slow work after the first sig. A second, or SIGTERM, would cut that short.
func flusher(b fixture.Board, sig syscall.Signal) []string {
	return fixture.Argv(fixture.On(sig, b.Mark("asked")), b.Mark("worker"), b.After("asked"), fixture.Sleep(slowWork), b.Mark("flushed"))
}

func wantFlushed(t *testing.T, b fixture.Board) {
	t.Helper()
	witness.AwaitGone(t, b.Await(t, "worker"))
	if asked, flushed := len(b.Marks("asked")), len(b.Marks("flushed")); asked != 1 || flushed != 1 {
		t.Errorf("the worker was asked %d times, and finished %d times", asked, flushed)
	}
}

// cancelWorker starts a worker behind a shell, and has a Cancel signal their group.
func cancelWorker(t *testing.T, command maker, b fixture.Board) subject {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c := command(ctx, "sh", append([]string{"-c", `"$@"; exit`, "sh"}, flusher(b, syscall.SIGTERM)...)...)
	*c.attr, *c.waitDelay = &syscall.SysProcAttr{Setpgid: true}, 30*time.Second
	*c.cancel = func() error { return syscall.Kill(-c.pid(), syscall.SIGTERM) }
	must(t, c.methods.Start())
	b.Await(t, "worker")
	return c
}

func ownCancel(t *testing.T, command maker) {
	b := fixture.NewBoard(t)
	if err := cancelWorker(t, command, b).methods.Wait(); err == nil || err.Error() != "signal: terminated" {
		t.Errorf("got %v", err)
	}
	wantFlushed(t, b)
}

func ownCancelAndExit(t *testing.T, command maker) {
	h := startHost(t, func(b fixture.Board) {
		cancelWorker(t, command, b)
		b.Await(t, "asked")
	})
	h.exit(t)
	wantFlushed(t, h.Board)
}

func waitingCancel(t *testing.T, command maker) {
	b := fixture.NewBoard(t)
	ctx, cancel := context.WithCancel(t.Context())
	c := command(ctx, fixture.Path(), fixture.Args(leave(b, fixture.NoStdio), b.Mark("root"), fixture.Hang())...)
	*c.waitDelay, *c.cancel = 100*time.Millisecond, func() error {
		patience, stop := context.WithTimeout(t.Context(), witness.Patience)
		defer stop()
		err := c.signal(syscall.SIGTERM)
		if witness.Poll(patience, func() bool { return c.signal(syscall.Signal(0)) != nil }) != nil {
			t.Error("the command seems never to exit")
		}
		return err
	}
	must(t, c.methods.Start())
	b.Await(t, "root")
	cancel()
	if err := c.methods.Wait(); err == nil || err.Error() != "signal: terminated" {
		t.Errorf("got %v", err)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// The context ends when all is over but the copying.
func slowWriterAtTheEnd(t *testing.T, command maker) {
	ctx, cancel := context.WithCancel(t.Context())
	c := command(ctx, "echo")
	*c.cancel = func() error { return nil }
	*c.stdout = writerFunc(func(p []byte) (int, error) {
		_ = witness.Poll(t.Context(), func() bool { return c.signal(syscall.Signal(0)) != nil })
		time.Sleep(time.Second)
		cancel()
		time.Sleep(100 * time.Millisecond)
		return len(p), nil
	})
	must(t, c.methods.Run())
}

func releasedDuringWait(t *testing.T, command maker) {
	b := fixture.NewBoard(t)
	c := command(context.Background(), fixture.Path(), fixture.Args(b.Mark("root"), b.After("released"), fixture.Print("late"))...)
	var out strings.Builder
	*c.stdout = &out
	must(t, c.methods.Start())
	waited := make(chan error)
	go func() { waited <- c.methods.Wait() }()
	b.Await(t, "root")
	time.Sleep(time.Second) // for Wait to begin
	must(t, errors.Join(c.release(), b.Post("released")))
	if err := <-waited; err != nil || out.String() != "late" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func startDrainer(t *testing.T, command maker, b fixture.Board) {
	argv := flusher(b, syscall.SIGINT)
	must(t, command(context.Background(), argv[0], argv[1:]...).methods.Start())
	b.Await(t, "worker")
}

func ctrlC(t *testing.T, command maker, handled bool) {
	var keyboard *os.File
	h := startHost(t, func(b fixture.Board) {
		if startDrainer(t, command, b); handled {
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
			t.Cleanup(stop)
			context.AfterFunc(ctx, func() { syscall.Exit(0) })
		}
	}, func(cmd *osexec.Cmd) (err error) {
		// The terminal's session needs a leader that outlasts the host, as a user's shell does.
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `trap : INT; "$@"; exec cat >/dev/null`, "sh"}, cmd.Args...)
		keyboard, err = pty.Start(cmd)
		testenv.Need(t, testenv.Pty, err)
		return nil
	})
	defer keyboard.Close()
	_, err := keyboard.WriteString("\x03")
	must(t, err)
	witness.AwaitGone(t, h.Await(t, "played"))
	wantFlushed(t, h.Board)
}

// With no terminal, only the host's status tells. It is left unreaped for older kernels.
func interruptedGroup(t *testing.T, command maker) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells a helper how its host died")
	}
	h := startHost(t, func(b fixture.Board) { startDrainer(t, command, b) }, inOwnSession)
	must(t, syscall.Kill(-h.Process.Pid, syscall.SIGINT))
	wantFlushed(t, h.Board)
}

func inOwnSession(cmd *osexec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

func signalToTheParent(t *testing.T, command maker) {
	startHost(t, func(fixture.Board) {
		ctx, stop := signal.NotifyContext(t.Context(), syscall.SIGUSR1)
		defer stop()
		must(t, command(t.Context(), "sh", "-c", "kill -USR1 $PPID").methods.Run())
		<-ctx.Done()
	})
}

func waitedForByPid(t *testing.T, command maker) {
	c := command(t.Context(), "sh", "-c", "exit 3")
	must(t, c.methods.Start())
	process, err := os.FindProcess(c.pid())
	must(t, err)
	if state, err := process.Wait(); err != nil || state.ExitCode() != 3 {
		t.Errorf("got %v, %v", state, err)
	}
	if err := c.methods.Wait(); !errors.Is(err, syscall.ECHILD) {
		t.Errorf("the Cmd's own Wait gave %v", err)
	}
}

// The first command has exited, or still runs. The second is started by either package.
func joinedGroup(t *testing.T, command maker) {
	for exits, last := range map[bool]fixture.Step{true: fixture.Exit(0), false: fixture.Hang()} {
		for _, joiner := range []maker{ours, theirs} {
			b := fixture.NewBoard(t)
			first := command(t.Context(), fixture.Path(), fixture.Args(b.Mark("first"), last)...)
			*first.attr = &syscall.SysProcAttr{Setpgid: true}
			must(t, first.methods.Start())
			if root := b.Await(t, "first"); exits {
				witness.AwaitGone(t, root)
				time.Sleep(200 * time.Millisecond) // for a host that would reap it
			}
			// macOS does not tell a zombie's group.
			if group, err := syscall.Getpgid(first.pid()); group != first.pid() && (!exits || runtime.GOOS == "linux") {
				t.Fatalf("Getpgid(%d) = %d, %v", first.pid(), group, err)
			}

			second := joiner(t.Context(), fixture.Path(), fixture.Args(leave(b, fixture.Plain), b.Mark("second"), fixture.Hang())...)
			*second.attr = &syscall.SysProcAttr{Setpgid: true, Pgid: first.pid()}
			must(t, second.methods.Start())
			others := []witness.Process{b.Await(t, "second"), b.Await(t, "leftover")}
			must(t, first.kill())
			_ = first.methods.Wait()
			witness.Alive(t, others...)
			must(t, second.kill())
			_ = second.methods.Wait()
		}
	}
}

func sidecar(t *testing.T, command maker) {
	h := startHost(t, func(b fixture.Board) {
		must(t, command(context.Background(), fixture.Path(), fixture.Args(b.Mark("sidecar"), fixture.Hang())...).methods.Start())
		b.Await(t, "sidecar")
		must(t, syscall.Exec(fixture.Path(), fixture.Argv(b.Mark("played"), b.After("exit")), os.Environ()))
	})
	time.Sleep(slowWork)
	sidecar := h.Await(t, "sidecar")
	witness.Alive(t, sidecar)
	if h.exit(t); len(h.helpers) > 0 {
		witness.Gone(t, sidecar)
	}
}

// The pause falls into the first Start, which waits for a helper.
func pausedHost(t *testing.T, command maker) {
	h := startHost(t, func(b fixture.Board) {
		must(t, b.Post("played"))
		time.AfterFunc(time.Millisecond, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) })
		for len(b.Marks("paused")) == 0 {
			must(t, command(t.Context(), "true").methods.Run())
		}
		must(t, b.Post("ran"))
	})
	var status syscall.WaitStatus
	for err := error(syscall.EINTR); errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(h.Process.Pid, &status, syscall.WUNTRACED, nil)
	}
	time.Sleep(11 * time.Second)
	must(t, errors.Join(h.Post("paused"), h.Process.Signal(syscall.SIGCONT)))
	h.Await(t, "ran")
}

// Windows does not show that a leftover still has the input open.
func TestALeftoverGoesOnReadingAnotherTreesPipe(t *testing.T) {
	t.Parallel()
	b := fixture.NewBoard(t)
	first := proctree.Command(fixture.Path(), fixture.Args(b.After("root gone"), fixture.Print("late"))...)
	pipe, err := first.StdoutPipe()
	must(t, errors.Join(err, first.Start()))
	cmd := command(fixture.Spawn(fixture.Plain, fixture.Cat(), b.Mark("done")))
	cmd.Stdin = pipe
	must(t, cmd.Start())
	exec.AwaitExit(cmd)
	waited := make(chan error)
	go func() { waited <- cmd.Wait() }()
	time.Sleep(100 * time.Millisecond) // for a Wait that does not feed it to show
	if len(b.Marks("done")) > 0 {
		t.Error("its input ended with the root")
	}
	must(t, errors.Join(b.Post("root gone"), <-waited, first.Wait()))
}
