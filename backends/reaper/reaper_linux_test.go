package reaper_test

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/backends/reaper"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func command(name string, args ...string) *proctree.Cmd {
	cmd := proctree.Command(name, args...)
	cmd.Drivers = []proctree.Driver{reaper.Driver{}}
	return cmd
}

// sameAsOSExec runs programs that print what they inherited, with and without the helper.
func sameAsOSExec(t *testing.T, attr *syscall.SysProcAttr) {
	t.Helper()
	must(t, os.Unsetenv("PROCTREE_MARKER"))
	for _, argv := range [][]string{
		{"grep", "-E", "^(Sig(Ign|Blk)|Umask|[UG]id|Groups|Cap|NoNewPrivs|Seccomp|Cpus_allowed)", "/proc/self/status"},
		{"sh", "-c", "for link in ns/net ns/uts ns/mnt ns/pid fd/0; do readlink /proc/self/$link; done"},
		{"cat", "/proc/self/limits", "/proc/self/environ", "/proc/self/cmdline", "/proc/self/cgroup"},
		{"ls", "/proc/self/fd"},
		{"pwd"},
	} {
		ours, theirs := command(argv[0], argv[1:]...), exec.Command(argv[0], argv[1:]...)
		ours.Env = []string{"GODEBUG=inittrace=1", "GOMEMLIMIT=nonsense", "GOGC=1", "PROCTREE_HELPER=x", "ODD=\xff\n"}
		ours.Dir, ours.ExtraFiles, ours.SysProcAttr = "/proc", []*os.File{nil, os.Stdin}, attr
		theirs.Env, theirs.Dir, theirs.ExtraFiles, theirs.SysProcAttr = ours.Env, ours.Dir, ours.ExtraFiles, attr
		got, err := ours.CombinedOutput()
		want, wantErr := theirs.CombinedOutput()
		if err != nil || wantErr != nil || string(got) != string(want) {
			t.Errorf("%q under the helper: %v\n%s\nand without: %v\n%s", argv, err, got, wantErr, want)
		}
	}
}

// withOddInheritance includes a limit that Go raises for itself and restores for children.
func withOddInheritance(cmd *exec.Cmd) {
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -Sn 300; trap "" HUP TTOU; exec "$@" 5</dev/null`, "sh"}, cmd.Args...)
}

func TestHelperIsInvisible(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t, withOddInheritance) {
		return
	}
	sameAsOSExec(t, nil)
	if os.Geteuid() == 0 {
		sameAsOSExec(t, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534, Groups: []uint32{7, 9}}, AmbientCaps: []uintptr{10}})
	}
	signal.Ignore(syscall.SIGPIPE, syscall.SIGTERM, syscall.SIGUSR2, syscall.Signal(40))
	sameAsOSExec(t, nil)

	cmd := command(fixture.Path())
	cmd.Args = []string{strings.Repeat("x", 1<<20)}
	if err := cmd.Run(); !errors.Is(err, syscall.E2BIG) {
		t.Errorf("a start error came back as %v", err)
	}
}

func TestUnsupportedAttributePassesTheTreeOn(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Path(), fixture.Args()...)
	cmd.Drivers, cmd.SysProcAttr = append(cmd.Drivers, pgroup.Driver{}), &syscall.SysProcAttr{PidFD: new(int)}
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	syscall.Close(*cmd.SysProcAttr.PidFD)
	if r := cmd.Result(); r.Backend != "pgroup" || !strings.Contains(r.PassedOver[0].Reason.Error(), "SysProcAttr.PidFD") {
		t.Errorf("got %+v", r)
	}
}

// startFamily starts a root and a child in another session, and finds their helper.
func startFamily(t *testing.T, settle time.Duration) (cmd *proctree.Cmd, board fixture.Board, helper witness.Process) {
	board = fixture.NewBoard(t)
	cmd = command(fixture.Path(), fixture.Args(
		fixture.Spawn(fixture.NewSession, board.Mark("child"), fixture.Hang()), board.After("go"), fixture.Exit(5))...)
	cmd.Settle = settle
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Kill() })
	board.Await(t, "child")
	members, err := cmd.Members()
	if err != nil || len(members) != 2 {
		t.Fatalf("Members() = %v, %v", members, err)
	}
	for _, m := range members {
		if m.Pid == cmd.Pid() {
			helper = witness.Watch(m.Parent)
		}
	}
	if helper.Pid <= 1 {
		t.Fatalf("no helper above %v", members)
	}
	return cmd, board, helper
}

func TestHelperIsNamedHoldsNothingAndSurvivesSignals(t *testing.T) {
	t.Parallel()
	cmd, board, helper := startFamily(t, -1)
	proc := "/proc/" + strconv.Itoa(helper.Pid)
	for file, want := range map[string]string{"/comm": "proctree-reaper\n", "/cmdline": "proctree-reaper\x00"} {
		witness.Eventually(t, file+" to be "+want, func() bool {
			got, _ := os.ReadFile(proc + file)
			return string(got) == want
		})
	}
	witness.Eventually(t, "the helper to let go of the tree's streams and directory", func() bool {
		dir, _ := os.Readlink(proc + "/cwd")
		for fd := range 3 {
			if target, _ := os.Readlink(proc + "/fd/" + strconv.Itoa(fd)); target == os.DevNull {
				return false
			}
		}
		return dir == "/"
	})
	for sig := syscall.Signal(1); sig <= 64; sig++ {
		if sig != syscall.SIGKILL && sig != syscall.SIGSTOP {
			if err := syscall.Kill(helper.Pid, sig); err != nil {
				t.Fatal(sig, err)
			}
		}
	}
	if err := errors.Join(board.Post("go"), cmd.Wait()); err == nil || err.Error() != "exit status 5" {
		t.Errorf("got %v", err)
	}
	board.Gone(t)
	witness.Gone(t, helper)
}

func TestStoppedHelperDoesNotHangAStop(t *testing.T) {
	t.Parallel()
	cmd, board, helper := startFamily(t, -1)
	if err := errors.Join(syscall.Kill(helper.Pid, syscall.SIGSTOP), cmd.Stop(t.Context())); err != nil {
		t.Error(err)
	}
	board.Gone(t)
}

func TestStoppedHelperStillReportsTheRoot(t *testing.T) {
	t.Parallel()
	cmd, board, helper := startFamily(t, -1)
	if err := errors.Join(syscall.Kill(helper.Pid, syscall.SIGSTOP), board.Post("go")); err != nil {
		t.Fatal(err)
	}
	witness.Eventually(t, "the tree to end", func() bool { return cmd.Result() != nil })
	if cmd.Result().Exit.Code != 5 {
		t.Errorf("got %+v", cmd.Result())
	}
}

func TestKillWithNoDescriptorToSpare(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	cmd, board, _ := startFamily(t, -1)
	var limit syscall.Rlimit
	err := errors.Join(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit),
		syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}),
		cmd.Kill(),
		syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	if err != nil {
		t.Error(err)
	}
	board.Gone(t)
}

func TestHelperKilledAfterTheRootsExit(t *testing.T) {
	t.Parallel()
	cmd, board, helper := startFamily(t, fixture.Lifetime)
	if err := board.Post("go"); err != nil {
		t.Fatal(err)
	}
	if _, err := cmd.WaitRoot(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := helper.Kill(); err != nil {
		t.Fatal(err)
	}
	witness.AwaitGone(t, helper)
	if err := cmd.Stop(t.Context()); err == nil || !strings.Contains(err.Error(), "helper process was killed") || cmd.Result().Exit.Code != 5 {
		t.Errorf("got %v and %+v", err, cmd.Result())
	}
	board.Gone(t)
}

func TestKilledHelper(t *testing.T) {
	t.Parallel()
	cmd, board, helper := startFamily(t, -1)
	if err := helper.Kill(); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "helper process was killed") || !cmd.Result().Exit.Unknown {
		t.Errorf("got %v and %+v", err, cmd.Result())
	}
	board.Gone(t)
}
