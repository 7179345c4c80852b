//go:build hosts && linux

// These tests need root, gcc, setcap and the go command. The hosts lane runs them.

package helperctl_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

const nobody = 65534

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHosts(t *testing.T) {
	// The hosts are a module whose path sorts before this one's.
	dir := publicDir(t)
	library, err := filepath.Abs("../../..")
	must(t, errors.Join(err, os.CopyFS(dir, os.DirFS("testdata/hosts"))))
	t.Chdir(dir)
	shell := func(t *testing.T, script string) string {
		t.Helper()
		out, err := exec.Command("sh", "-ec", script, "sh", library).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	shell(t, `go mod init a.example/hosts; go work init . "$1"; go build -o program.exe ./program`)

	want := func(t *testing.T, out, reason string) {
		t.Helper()
		parts := []string{"reaper DiesWithHost: true", "pgroup DiesWithHost: true"}
		if reason != "" {
			parts = []string{"reaper: unavailable: " + reason, "pgroup DiesWithHost: false", `will not end with the host" reason="` + reason}
		}
		for _, part := range parts {
			if strings.Count(out, part) == 0 || strings.Count(out, "polling DiesWithHost") != 1 {
				t.Errorf("want one run that says %q, got:\n%s", part, out)
			}
		}
	}

	for _, c := range []struct{ name, script, reason string }{
		{"plain", "./program.exe", ""},
		{"cgo", "go build -o cgo.exe ./library; ./cgo.exe", ""},
		{"c-shared", "go build -buildmode=c-shared -o lib.so ./library; gcc caller.c ./lib.so; ./a.out", "the host was built with -buildmode=c-shared"},
		{"c-archive", "go build -buildmode=c-archive -o lib.a ./library; gcc caller.c lib.a; ./a.out", "the host was built with -buildmode=c-archive"},
		{"plugin", "go build -buildmode=plugin -o plugin.so ./plugin; go run ./loader", "the library is not part of the host's executable"},
		{"set-uid", "cp program.exe suid; chmod u+s suid; setpriv --reuid=nobody ./suid", "the host runs with set-uid"},
		{"cap_setuid", "cp program.exe caps; setcap cap_setuid+p caps; setpriv --reuid=nobody ./caps", "the host runs with set-uid"},
	} {
		t.Run(c.name, func(t *testing.T) { want(t, shell(t, c.script), c.reason) })
	}

	t.Run("set-uid ignores the variables", func(t *testing.T) {
		pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		must(t, errors.Join(err, syscall.Close(pair[0])))
		cmd := exec.Command("./suid")
		cmd.Env = append(os.Environ(), "PROCTREE_HELPER=proctree-reaper", "PROCTREE_HELPER_FD=3")
		cmd.ExtraFiles = []*os.File{os.NewFile(uintptr(pair[1]), "socket")}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		out, err := cmd.CombinedOutput()
		must(t, err)
		want(t, string(out), "the host runs with set-uid")
	})

	for name, script := range map[string]string{"deleted": "rm copy", "replaced": "cp /bin/false new; mv new copy"} {
		t.Run(name, func(t *testing.T) {
			shell(t, "rm -f copy; cp program.exe copy")
			var out strings.Builder
			cmd := exec.Command("./copy")
			cmd.Stdout = &out
			stdin, err := cmd.StdinPipe()
			must(t, errors.Join(err, cmd.Start()))
			shell(t, script)
			must(t, errors.Join(stdin.Close(), cmd.Wait()))
			want(t, out.String(), "")
		})
	}
}

// The command is the host here, built with and without cgo.
func TestFileCapabilities(t *testing.T) {
	for _, cgo := range []string{"0", "1"} {
		exe := filepath.Join(publicDir(t), "proctree")
		build := exec.Command("go", "build", "-o", exe, "../../../cmd/proctree")
		build.Env = append(os.Environ(), "CGO_ENABLED="+cgo)
		must(t, build.Run())
		asNobody := func(args ...string) *exec.Cmd {
			cmd := exec.Command(exe, args...)
			cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
			cmd.Env = append(os.Environ(), "TMPDIR=/tmp") // which the loader takes away
			return cmd
		}
		for _, caps := range []string{"cap_net_bind_service,cap_kill+ep", "cap_net_bind_service+p"} {
			must(t, exec.Command("setcap", caps, exe).Run())
			t.Run("cgo="+cgo+" "+caps, func(t *testing.T) {
				testTreeEndsWithHost(t, asNobody("run", "--", "sh", "-c", "echo $$; grep NoNewPrivs /proc/$$/status; exec sleep 50"))
				for _, role := range []string{helper.Guard, helper.Cleaner, helper.Reaper} {
					testStrangerGainsNothing(t, exe, role)
				}
			})
		}
		must(t, exec.Command("setcap", "cap_setuid+ep", exe).Run())
		if out, err := asNobody("run", "true").CombinedOutput(); !strings.Contains(string(out), "will run on") {
			t.Errorf("with cgo=%s and CAP_SETUID, run said %q, %v", cgo, out, err)
		}
		must(t, os.Chmod(exe, 0o755|os.ModeSetuid))
		for _, command := range []string{"run true", "mcp run true"} {
			if out, err := asNobody(strings.Fields(command)...).CombinedOutput(); !strings.Contains(string(out), "will run on") {
				t.Errorf("set-uid %s said %q, %v", command, out, err)
			}
		}
	}
}

func testTreeEndsWithHost(t *testing.T, host *exec.Cmd) {
	stdout, err := host.StdoutPipe()
	must(t, errors.Join(err, host.Start()))
	var pid, noNewPrivs int
	_, err = fmt.Fscanf(stdout, "%d\nNoNewPrivs: %d\n", &pid, &noNewPrivs)
	root := witness.Watch(pid)
	must(t, errors.Join(err, host.Process.Kill()))
	_ = host.Wait()
	witness.AwaitGone(t, root)
	if noNewPrivs != 0 {
		t.Error("the root could not use sudo")
	}
}

// testStrangerGainsNothing starts a helper as any user could.
func testStrangerGainsNothing(t *testing.T, exe, role string) {
	must(t, syscall.Setresuid(nobody, nobody, 0))
	pid, socket, err := helper.Spawn(exe, role, syscall.ProcAttr{Files: helperctl.GuardFiles()})
	must(t, errors.Join(syscall.Setresuid(0, 0, 0), err))
	defer func() { _, _ = syscall.Wait4(pid, nil, 0, nil) }()
	defer socket.Close()
	var hello helper.Hello
	must(t, helper.Receive(socket, &hello))
	if hello.Declined != (role == helper.Reaper) {
		t.Errorf("%s declined: %t", role, hello.Declined)
	}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	for _, thread := range threads {
		if status, _ := os.ReadFile(thread); !hello.Declined && !strings.Contains(string(status), "CapPrm:\t0000000000000000") {
			t.Errorf("%s kept capabilities:\n%s", role, status)
		}
	}
}

func publicDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "hosts")
	must(t, errors.Join(err, os.Chmod(dir, 0o755)))
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// The host starts a root as root, and then becomes a user who may not signal it.
func TestMemberThatMayNotBeSignalled(t *testing.T) {
	// cgroup.kill asks no permission, and a helper would still be root.
	for _, d := range proctree.DefaultDrivers()[2:] {
		t.Run(d.Name(), func(t *testing.T) {
			t.Parallel()
			if !testenv.InOwnProcess(t) {
				return
			}
			cmd := proctree.Command(fixture.Path(), fixture.Args(fixture.Hang())...)
			cmd.Drivers, cmd.Grace, cmd.Stdout, cmd.NoHelper = []proctree.Driver{d}, -1, io.Discard, true
			must(t, cmd.Start())
			root := witness.Watch(cmd.Pid())
			must(t, syscall.Setresuid(nobody, nobody, -1))
			err := cmd.Stop(t.Context())
			must(t, syscall.Setresuid(-1, 0, -1))
			if r := cmd.Result(); !errors.Is(err, syscall.EPERM) || len(r.Survivors) != 1 || !strings.Contains(err.Error(), r.Survivors[0].String()) {
				t.Errorf("got %v and %+v", err, r)
			}
			witness.Alive(t, root)
			must(t, root.Kill())
		})
	}
}
