//go:build unix

package pty_test

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/pty"
)

func init() { testenv.Unignore(syscall.SIGHUP) }

func TestSizeAndCtrlC(t *testing.T) {
	t.Parallel()
	cmd := proctree.Command("sh", "-c", "stty size; read line; stty size; echo waiting; read line")
	term := start(t, cmd, pty.Size{Cols: 132})
	expect(t, term, "24 132")
	must(t, term.Resize(pty.Size{Rows: 50, Cols: 90}))
	send(t, term, "\r")
	expect(t, term, "50 90")
	expect(t, term, "waiting")
	send(t, term, "\x03")
	if err := cmd.Wait(); cmd.Result().Exit.Signal != syscall.SIGINT {
		t.Errorf("Wait() = %v, want SIGINT", err)
	}
}

func TestNoByteIsLost(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 4096, 10_000, 1 << 20} {
		if text := readAll(t, start(t, command(fixture.Flood(1, size)), pty.Size{})); len(strings.ReplaceAll(text, "\r", "")) != size {
			t.Errorf("read %d bytes of %d", len(text), size)
		}
	}
}

// On macOS the root would not even finish dying.
func TestATreeIsStoppedThoughNobodyReads(t *testing.T) {
	t.Parallel()
	const cleanUp, withinBacklog, endless = 300_000, 4 << 20, 100 << 20
	for name, c := range map[string]struct {
		onStop, work fixture.Step
		keys         string
		grace        time.Duration
		endedBy      proctree.Step
		least, most  int
	}{
		"its clean-up prints": {fixture.OnStop(fixture.Flood(1, cleanUp), fixture.Exit(0)), fixture.Hang(), "", witness.Patience / 2, proctree.StepTerminate, cleanUp, cleanUp},
		"after Ctrl-S":        {fixture.OnStop(fixture.Flood(1, cleanUp), fixture.Exit(0)), fixture.Hang(), "\x13", witness.Patience / 2, proctree.StepTerminate, cleanUp, cleanUp},
		"it is blocked":       {fixture.Do(), fixture.Do(fixture.Flood(1, withinBacklog), fixture.Hang()), "", witness.Patience / 2, proctree.StepTerminate, 0, endless / 4},
		"it floods on":        {fixture.IgnoreStop(), fixture.Flood(1, endless), "", 2 * time.Second, proctree.StepKill, 0, endless / 4},
		"with no grace":       {fixture.Do(), fixture.Flood(1, endless), "", -1, proctree.StepKill, 0, endless / 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := fixture.NewBoard(t)
			cmd := command(c.onStop, b.Mark("root"), c.work)
			cmd.Drivers, cmd.Grace = []proctree.Driver{pgroup.Driver{}}, c.grace
			term := start(t, cmd, pty.Size{})
			b.Await(t, "root")
			send(t, term, c.keys)
			time.Sleep(200 * time.Millisecond) // any order is right; this tries a terminal that is full by now
			must(t, cmd.Stop(t.Context()))
			if n, step := len(readAll(t, term)), cmd.Result().EndedBy; step != c.endedBy || n < c.least || n > c.most {
				t.Errorf("ended by %s, after %d bytes", step, n)
			}
		})
	}
}

func TestAnOutsiderHoldsNothingUp(t *testing.T) {
	t.Parallel()
	cmd := proctree.Command("sh", "-c", "tty; read line; echo last")
	term := start(t, cmd, pty.Size{})
	var name []byte
	for next := make([]byte, 1); next[0] != '\n'; name = append(name, next...) {
		_, err := io.ReadFull(term, next)
		must(t, err)
	}
	outsider, err := os.OpenFile(strings.TrimSpace(string(name)), os.O_WRONLY|syscall.O_NOCTTY, 0)
	must(t, err)
	defer outsider.Close()
	send(t, term, "\r")
	if text := readAll(t, term); !strings.Contains(text, "last") {
		t.Errorf("read %q", text)
	}
}

func TestTheTreesEndUnblocksAWrite(t *testing.T) {
	t.Parallel()
	cmd := proctree.Command("sh", "-c", "stty raw -echo; echo ready; sleep 0.2")
	term := start(t, cmd, pty.Size{})
	expect(t, term, "ready")
	if _, err := term.Write(make([]byte, 1<<20)); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Write() = %v, want os.ErrClosed", err)
	}
}

// The shell's job needs time to clean up, and a hang-up would end it.
func TestAnInteractiveShellIsStoppedWithinItsGrace(t *testing.T) {
	if strings.HasSuffix(runtime.GOOS, "bsd") {
		t.Skip("the BSDs' tables are not read for who ignores a signal")
	}
	t.Parallel()
	const job = `sh -c 'trap "sleep 0.3; echo cleaned\ up; exit" TERM; (echo at\ work; exec sleep 30) & wait'` + "\r"
	for name, c := range map[string]struct{ shell, keys, ready, want string }{
		"at its prompt": {"exec bash --norc -i", "echo at\\ rest\rhalf a line", "at rest", ""},
		"with a job":    {"exec bash --norc -i", job, "at work", "cleaned up"},
		"in a loop":     {"exec bash --norc -i", "for i in 1 2; do echo at\\ work; sleep 25; done\r", "at work", ""},
		"nested":        {"bash --norc -i; true", "echo at\\ work; sleep 30\r", "at work", ""},
		"sh":            {"exec sh -i", job, "at work", "cleaned up"},
		"that sleeps through a hang-up": {`exec bash -c 'trap "" TERM QUIT TSTP TTOU; trap "trap - HUP" HUP
			echo at work; while [ $SECONDS -lt 50 ]; do read -t 1; done'`, "", "at work", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.NeedProgram(t, "bash")
			onEveryBackend(t, func(t *testing.T, drivers []proctree.Driver) {
				cmd := proctree.Command("sh", "-c", c.shell)
				cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "TERM=dumb"}
				cmd.Drivers, cmd.Grace = drivers, witness.Patience/2
				term := start(t, cmd, pty.Size{})
				send(t, term, c.keys)
				expect(t, term, c.ready)
				time.Sleep(100 * time.Millisecond) // either order is right; this tries the usual one
				must(t, cmd.Stop(t.Context()))
				if text, step := readAll(t, term), cmd.Result().EndedBy; step != proctree.StepTerminate || !strings.Contains(text, c.want) {
					t.Errorf("ended by %s, after %q", step, text)
				}
			})
		})
	}
}

// Without a leader the wrapper's exit would hang up on its program. Its next line must not run.
func TestAWrappedProgramFinishesItsCleanUp(t *testing.T) {
	if proctable.OS != "linux" {
		t.Skip("only Linux tells which job is in a terminal's foreground")
	}
	t.Parallel()
	app := fixture.Argv(fixture.OnStop(fixture.Sleep(300*time.Millisecond), fixture.Print("cleaned up\n"), fixture.Exit(0)),
		fixture.Print("at work\n"), fixture.Hang())
	const wrapper = `"$@"; echo next line`
	for name, c := range map[string]struct {
		wrappers            []string
		rootFirst, noHelper bool
	}{
		"no leader":  {wrappers: []string{"sh", "-c", wrapper, "sh"}, noHelper: true},
		"sh":         {wrappers: []string{"sh", "-c", wrapper, "sh"}},
		"two deep":   {wrappers: []string{"bash", "-c", wrapper, "bash", "sh", "-c", wrapper, "sh"}},
		"root first": {wrappers: []string{"sh", "-c", wrapper, "sh"}, rootFirst: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.NeedProgram(t, "bash")
			onEveryBackend(t, func(t *testing.T, drivers []proctree.Driver) {
				cmd := proctree.Command(c.wrappers[0], slices.Concat(c.wrappers[1:], app)...)
				cmd.Drivers, cmd.Grace, cmd.RootFirst = drivers, witness.Patience/2, c.rootFirst
				if c.noHelper {
					cmd.Drivers, cmd.NoHelper = nil, true
				}
				term := start(t, cmd, pty.Size{})
				expect(t, term, "at work\r\n")
				must(t, cmd.Stop(t.Context()))
				if text, r := readAll(t, term), cmd.Result(); text != "cleaned up\r\n" || r.EndedBy != proctree.StepTerminate || r.Exit.Signal != syscall.SIGTERM {
					t.Errorf("ended by %s with %v, after %q", r.EndedBy, r.Exit, text)
				}
			})
		})
	}
}

func TestAJobOutlastsTheRoot(t *testing.T) {
	t.Parallel()
	speak := fixture.Print("still here\n")
	if runtime.GOOS != "linux" { // the others take the terminal away with its leader
		speak = fixture.Do()
	}
	onEveryBackend(t, func(t *testing.T, drivers []proctree.Driver) {
		b := fixture.NewBoard(t)
		job := fixture.Argv(b.After("go on"), speak, b.Mark("job"), fixture.Hang())
		cmd := proctree.Command("sh", slices.Concat([]string{"-c", `"$@" & echo started`, "sh"}, job)...)
		cmd.Drivers, cmd.HoldLeftovers = drivers, true
		term := start(t, cmd, pty.Size{})
		must(t, cmd.Wait())
		expect(t, term, "started")
		must(t, b.Post("go on"))
		if b.Await(t, "job"); runtime.GOOS == "linux" {
			expect(t, term, "still here")
		}
		must(t, cmd.Stop(t.Context()))
		b.Gone(t)
	})
}

func TestAMemberThatIgnoresTheRequestHasItsGrace(t *testing.T) {
	t.Parallel()
	cmd := proctree.Command("sh", "-c", `trap "" TERM; echo at work; sleep 1; echo finished`)
	cmd.Grace = witness.Patience
	term := start(t, cmd, pty.Size{})
	expect(t, term, "at work")
	must(t, cmd.Stop(t.Context()))
	expect(t, term, "finished")
}

func TestTheLeaderIsNotSeen(t *testing.T) {
	t.Parallel()
	onEveryBackend(t, func(t *testing.T, drivers []proctree.Driver) {
		b := fixture.NewBoard(t)
		extra, w, err := os.Pipe()
		must(t, err)
		defer extra.Close()
		cmd := command(fixture.PrintTo(3, "extra"), fixture.Close(3), fixture.PrintEnv(), b.Mark("root"), fixture.Hang())
		cmd.Drivers, cmd.ExtraFiles, cmd.Env = drivers, []*os.File{w}, []string{"odd.name=1"}
		cmd.SampledLimits, cmd.Limits.Processes = true, 1
		term := start(t, cmd, pty.Size{})
		must(t, errors.Join(w.Close(), extra.SetReadDeadline(time.Now().Add(witness.Patience))))
		if text, err := io.ReadAll(extra); string(text) != "extra" || err != nil {
			t.Errorf("the extra file gave %q, %v", text, err)
		}
		root := b.Await(t, "root")
		if members, err := cmd.Members(); cmd.Pid() != root.Pid || len(members) != 1 || members[0].Pid != root.Pid {
			t.Errorf("the root is %d; got Pid %d and members %v, %v", root.Pid, cmd.Pid(), members, err)
		}
		must(t, cmd.SignalRoot(syscall.SIGTERM))
		if text := readAll(t, term); !strings.Contains(text, "odd.name=1") || strings.Contains(text, "HELPER") || strings.Contains(text, "GOMAXPROCS") {
			t.Errorf("its environment: %q", text)
		}
		if err := cmd.Wait(); cmd.Result().Exit.Signal != syscall.SIGTERM || cmd.Result().ProcessState.Pid() != root.Pid {
			t.Errorf("Wait() = %v", err)
		}
		if err := cmd.SignalRoot(syscall.SIGTERM); !errors.Is(err, os.ErrProcessDone) {
			t.Errorf("a late signal gave %v", err)
		}
	})
}

// A shell would continue the job, or at least say that it has stopped.
func TestTheTerminalStopsNothingForGood(t *testing.T) {
	t.Parallel()
	term := start(t, proctree.Command("sh", "-c", `kill -TTIN $$; echo ready; read line; echo "got $line"`), pty.Size{})
	expect(t, term, "ready")
	send(t, term, "\x1a")
	expect(t, term, "^Z")
	send(t, term, "this\r")
	expect(t, term, "got this")
}

func TestTheRootIsAskedAtOnce(t *testing.T) {
	t.Parallel()
	onEveryBackend(t, func(t *testing.T, drivers []proctree.Driver) {
		for _, rootFirst := range []bool{false, true} {
			b := fixture.NewBoard(t)
			cmd := command(b.Mark("root"), fixture.Hang())
			cmd.Drivers, cmd.RootFirst, cmd.Grace = drivers, rootFirst, time.Hour
			start(t, cmd, pty.Size{})
			b.Await(t, "root")
			ctx, cancel := context.WithTimeout(t.Context(), witness.Patience)
			must(t, cmd.Stop(ctx))
			if cancel(); cmd.Result().EndedBy != proctree.StepTerminate {
				t.Errorf("with RootFirst %v, it was ended by %s", rootFirst, cmd.Result().EndedBy)
			}
		}
	})
}

func TestASlowReaderIsNotSilence(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	b := fixture.NewBoard(t)
	cmd := command(b.Mark("root"), fixture.Flood(1, size))
	cmd.IdleTimeout = 3 * time.Second
	term := start(t, cmd, pty.Size{})
	b.Await(t, "root")
	time.Sleep(3 * cmd.IdleTimeout / 2)
	if text, err := readAll(t, term), cmd.Wait(); len(strings.ReplaceAll(text, "\r", "")) != size || err != nil {
		t.Errorf("read %d bytes of %d, and Wait() = %v", len(text), size, err)
	}
}
