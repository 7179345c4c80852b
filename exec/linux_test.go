//go:build linux

package exec_test

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func TestUsualAttributesCostNoGuarantee(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		var plain proctree.Guarantees
		for i, attr := range []*syscall.SysProcAttr{nil, {Pdeathsig: syscall.SIGKILL}, {Setpgid: true}, {Setsid: true}} {
			board := fixture.NewBoard(t)
			cmd := command(board.After("go"))
			cmd.Options, cmd.SysProcAttr = opts, attr
			must(t, cmd.Start())
			want := syscall.Getpgrp() // so that Ctrl-C reaches it
			if attr != nil && (attr.Setpgid || attr.Setsid) {
				want = cmd.Process.Pid
			}
			if group, err := syscall.Getpgid(cmd.Process.Pid); group != want {
				t.Errorf("%+v: in group %d (%v), want %d", attr, group, err, want)
			}
			must(t, errors.Join(board.Post("go"), cmd.Wait()))
			got := cmd.Tree().Result().Guarantees
			if i == 0 {
				plain = got
			}
			if plain.Tracked && !got.Tracked || got.Contained != plain.Contained || got.DiesWithHost != plain.DiesWithHost {
				t.Errorf("%+v: got %+v, want %+v", attr, got, plain)
			}
		}
	})
}

func TestTheCallingThreadsNamespacesAreInherited(t *testing.T) {
	testenv.NeedRoot(t)
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		runtime.LockOSThread() // and never unlocked, so that the thread ends with the test
		testenv.Need(t, testenv.Namespaces, syscall.Unshare(syscall.CLONE_NEWUTS))
		want, err := os.Readlink("/proc/thread-self/ns/uts")
		must(t, err)
		cmd := exec.Command("readlink", "/proc/self/ns/uts")
		cmd.Options = opts
		if got, err := cmd.Output(); strings.TrimSpace(string(got)) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	})
}

func TestWithoutABackendItIsOSExec(t *testing.T) {
	if !testenv.InOwnMounts(t) {
		return
	}
	exe := fixture.Path()
	must(t, syscall.Mount("none", "/proc", "tmpfs", 0, ""))
	cmd := exec.Command(exe, fixture.Args(fixture.Print("out"), fixture.Exit(3))...)
	if out, err := cmd.Output(); string(out) != "out" || cmd.ProcessState.ExitCode() != 3 || cmd.Tree() != nil {
		t.Errorf("got %q, %v, with tree %v", out, err, cmd.Tree())
	}
}

func TestAHeldExtraFileCountsAsOutput(t *testing.T) {
	t.Parallel()
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	must(t, err)
	defer file.Close()
	cmd := exec.Command("sh", "-c", "sleep 50 &")
	cmd.ExtraFiles, cmd.Options.Settle = []*os.File{nil, file}, -1
	if err := cmd.Run(); !errors.Is(err, exec.ErrWaitDelay) {
		t.Errorf("got %v", err)
	}
}

func TestAProcessThatWasNotStartedGivesAnError(t *testing.T) {
	if err := new(exec.Process).Signal(syscall.Signal(0)); err == nil {
		t.Error("Signal succeeded")
	}
}

func TestTheCommandHasTheHostsTerminal(t *testing.T) {
	if signal.Ignored(os.Interrupt) { // as in a shell's background job; a caught one is not inherited
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		board := fixture.NewBoard(t)
		cmd := host(opts, fixture.Args(fixture.IfTerminal(board.Mark("root")), fixture.Hang()))
		keyboard, err := pty.Start(cmd)
		testenv.Need(t, testenv.Pty, err)
		defer keyboard.Close()
		root := board.Await(t, "root")
		_, err = keyboard.WriteString("\x03")
		must(t, err)
		if err := cmd.Wait(); err == nil || err.Error() != "signal: interrupt" {
			t.Errorf("Ctrl-C gave the host %v", err)
		}
		witness.AwaitGone(t, root)
	})
}

func TestWithHandle(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Hang())
	must(t, cmd.Start())
	var info []byte
	must(t, cmd.Process.WithHandle(func(pidfd uintptr) { info, _ = os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", pidfd)) }))
	if want := fmt.Sprintf("Pid:\t%d\n", cmd.Process.Pid); !strings.Contains(string(info), want) {
		t.Errorf("the handle is %q, want %q", info, want)
	}
	must(t, cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
	if err := cmd.Process.WithHandle(func(uintptr) { t.Error("called after Wait") }); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("after Wait: %v", err)
	}
}
