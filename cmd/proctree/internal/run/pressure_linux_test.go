package run

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdtest"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
)

func TestPidOneReapsEveryOrphan(t *testing.T) {
	t.Parallel()
	testenv.NeedRoot(t)
	unshare := []string{testenv.NeedProgram(t, "unshare"), "--pid", "--fork", "--kill-child", "--mount-proc"}
	testenv.Need(t, testenv.Namespaces, exec.Command(unshare[0], append(unshare[1:], "true")...).Run())
	const script = `
		for i in 1 2 3 4 5; do orphans="$orphans $(true & echo $!)"; done
		for pid in $orphans; do while test -e /proc/$pid; do sleep 0.05; done; done
		exit 7`
	for _, backend := range cmdline.BackendNames() {
		if backend == "cgroupv2" {
			continue // a container seldom has it
		}
		cmd := cmdtest.Command(t, "run", "--timeout", "20", "--backend", backend, "sh", "-c", script)
		cmd.Path, cmd.Args = unshare[0], slices.Concat(unshare, cmd.Args)
		cmdtest.Start(t, cmd)().Expect(t, 7, `^$`)
	}
}

func TestTreeThatUsesUpTheProcessLimit(t *testing.T) {
	t.Parallel()
	testenv.NeedRoot(t)
	const script = `$SIG{TERM} = "IGNORE";
		for (1..100) { defined($pid = fork) or last; $pid or sleep(40), exit }
		defined $pid or kill "TERM", $ARGV[0];
		sleep 40`
	perl, shell := testenv.NeedProgram(t, "perl"), testenv.NeedProgram(t, "bash")
	self, err := os.Open(fixture.Path()) // whose directory is closed to other users
	if err != nil {
		t.Fatal(err)
	}
	defer self.Close()
	user := uint32(50000 + os.Getpid()%10000) // the limit counts all of a user's processes
	for range 5 {
		cmd := cmdtest.Command(t, "-c", `ulimit -u 60; exec /dev/fd/3 "$@" $$`, "bash", "run", "--grace", "0.1", perl, "-e", script)
		cmd.Path, cmd.Dir, cmd.ExtraFiles = shell, "/", []*os.File{self}
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: user, Gid: user}
		cmdtest.Start(t, cmd)().Expect(t, 137, `^proctree: had to kill \d+ processes\n(  .*\n)+$`)
	}
}
