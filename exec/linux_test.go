//go:build linux

package exec_test

import (
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func TestUsualAttributesCostNoGuarantee(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		runtime.LockOSThread() // Pdeathsig goes by the thread, which another test could take and end
		defer runtime.UnlockOSThread()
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
			if !got.Tracked || got.Contained != plain.Contained || got.DiesWithHost != plain.DiesWithHost {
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
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		var keyboard *os.File
		h := startHost(t, func(b fixture.Board) {
			cmd := command(fixture.IfTerminal(b.Mark("root")), fixture.Hang())
			cmd.Options = opts
			must(t, cmd.Start())
			b.Await(t, "root")
		}, func(cmd *osexec.Cmd) (err error) {
			keyboard, err = pty.Start(cmd)
			testenv.Need(t, testenv.Pty, err)
			return nil
		})
		defer keyboard.Close()
		_, err := keyboard.WriteString("\x03")
		must(t, err)
		if h.ended(t); h.ProcessState.String() != "signal: interrupt" {
			t.Errorf("Ctrl-C gave the host %v", h.ProcessState)
		}
		witness.Gone(t, h.Await(t, "root"))
	})
}

func TestOnlyContainedNeedsAReaper(t *testing.T) {
	t.Parallel()
	for _, contained := range []bool{false, true} {
		cmd := exec.Command("sh", "-c", "echo $PPID")
		cmd.Options.Require = proctree.Guarantees{Tracked: true, DiesWithHost: true, Contained: contained}
		out, err := cmd.Output()
		must(t, err)
		if r := cmd.Tree().Result(); contained && !r.Guarantees.Contained || !contained && string(out) != fmt.Sprintln(os.Getpid()) {
			t.Errorf("Contained %v: the parent is %s under %+v", contained, out, r)
		}
	}
}

func TestSameAttributesAsOSExec(t *testing.T) {
	t.Parallel()
	var all together
	defer all.Wait()
	all.bothPackages(t, "Ptrace", func(t *testing.T, command maker) {
		h := startHost(t, func(b fixture.Board) {
			runtime.LockOSThread()
			c := command(t.Context(), fixture.Path(), fixture.Args(fixture.Daemon(fixture.Plain, b.Mark("daemon"), fixture.Hang()), fixture.Hang())...)
			*c.attr = &syscall.SysProcAttr{Ptrace: true}
			must(t, c.methods.Start())
			if err := c.methods.Wait(); err == nil || err.Error() != "stop signal: trace/breakpoint trap" {
				t.Fatalf("got %v", err)
			}
			must(t, syscall.PtraceDetach(c.pid()))
			b.Await(t, "daemon")
		})
		if h.kill(t); len(h.helpers) > 0 {
			h.awaitNothingLeft(t)
		}
	})
	all.bothPackages(t, "PidFD", func(t *testing.T, command maker) {
		c, pidfd := command(t.Context(), "sleep", "50"), -1
		*c.attr = &syscall.SysProcAttr{PidFD: &pidfd}
		must(t, c.methods.Start())
		defer syscall.Close(pidfd)
		must(t, unix.PidfdSendSignal(pidfd, unix.SIGUSR1, nil, 0))
		if err := c.methods.Wait(); err == nil || err.Error() != "signal: user defined signal 1" {
			t.Errorf("got %v", err)
		}
	})
	all.bothPackages(t, "a descriptor as Path", func(t *testing.T, command maker) {
		program, err := os.Open(fixture.Path())
		must(t, err)
		defer program.Close()
		c := command(t.Context(), fmt.Sprint("/proc/self/fd/", program.Fd()), fixture.Args(fixture.Print("ran"))...)
		if out, err := c.methods.Output(); string(out) != "ran" || err != nil {
			t.Errorf("got %q, %v", out, err)
		}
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

// forkAndStop leaves a child that has all of this process's descriptors, and is stopped
// in a session of its own. It exits when it is continued.
//
//go:nosplit
//go:norace
func forkAndStop() (pid uintptr) {
	if pid, _, _ = syscall.RawSyscall(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0); pid == 0 {
		if self, _, errno := syscall.RawSyscall(syscall.SYS_SETSID, 0, 0, 0); errno == 0 {
			_, _, _ = syscall.RawSyscall(syscall.SYS_KILL, self, uintptr(syscall.SIGSTOP), 0)
		}
		_, _, _ = syscall.RawSyscall(syscall.SYS_EXIT_GROUP, 0, 0, 0)
	}
	return pid
}

// Ctrl-Z can do that to a command that is leaving the host's group, before its exec.
func TestAStoppedForkDoesNotHideTheHostsDeath(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		h := startHost(t, func(b fixture.Board) {
			cmd := command(b.Mark("root"), fixture.Hang())
			cmd.Options = opts
			must(t, cmd.Start())
			b.Await(t, "root")
			fork := int(forkAndStop())
			for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
				err = unix.Waitid(unix.P_PID, fork, new(unix.Siginfo), unix.WSTOPPED, nil)
			}
		})
		children, err := h.Await(t, "played").Children()
		must(t, err)
		for _, child := range children {
			t.Cleanup(func() { must(t, child.Kill()) })
		}
		h.kill(t)
		witness.AwaitGone(t, children...)
	})
}
