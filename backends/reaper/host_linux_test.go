package reaper_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/backends/reaper"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRootInheritsTheHostsLaterChanges(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t, withOddInheritance) {
		return
	}
	sameAsOSExec(t, nil)
	sameAsOSExec(t, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGUSR1})

	// The thread changes after a tree has run, and is never unlocked.
	runtime.LockOSThread()
	syscall.Umask(0o137)
	signal.Ignore(syscall.SIGPIPE, syscall.SIGTERM, syscall.Signal(40))
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	var blocked unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGUSR2 - 1)
	allow := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	must(t, errors.Join(
		unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, nil),
		unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&allow)), 0, 0),
	))
	if unix.Unshare(unix.CLONE_NEWUTS|unix.CLONE_NEWNET) == nil {
		must(t, syscall.Setgroups([]int{7, 9}))
	}
	sameAsOSExec(t, nil)

	// Go forgets the limit that it had raised.
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 200, Max: 400}))
	sameAsOSExec(t, nil)
}

// Each of the root's descriptors is to be one that the host has at a lower number.
func TestShuffledDescriptors(t *testing.T) {
	t.Parallel()
	var files []*os.File
	var want string
	for i := range 40 {
		file, err := os.Create(t.TempDir() + "/" + strconv.Itoa(i))
		must(t, err)
		defer file.Close()
		files = append(files, file)
	}
	slices.Reverse(files)
	cmd := command("sh", "-c", `for link; do readlink $link; done`, "sh")
	cmd.ExtraFiles = slices.Repeat(files, 2)
	for i, file := range cmd.ExtraFiles {
		cmd.Args, want = append(cmd.Args, fmt.Sprint("/proc/self/fd/", 3+i)), want+file.Name()+"\n"
	}
	if got, err := cmd.Output(); err != nil || string(got) != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}

func TestFailuresAndStatuses(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	text := t.TempDir() + "/text"
	must(t, os.WriteFile(text, []byte("\x00"), 0o755))
	if _, isPath := errors.AsType[*fs.PathError](command(text).Run()); !isPath {
		t.Error("a program that cannot be run gave no PathError")
	}
	signal.Ignore(syscall.SIGCHLD) // which would take the root's status from a careless helper
	var all sync.WaitGroup
	for code := range 16 {
		all.Go(func() {
			for range 10 {
				cmd := command("sh", "-c", "exit "+strconv.Itoa(code))
				_ = cmd.Run()
				if r := cmd.Result(); r == nil || r.Exit.Code != code || r.Usage.CPUCoverage != proctree.CoverageComplete {
					t.Errorf("want status %d, got %+v", code, r)
				}
			}
		})
	}
	all.Wait()
}

// unlessOrphaned keeps a script's signals to $PPID away from init.
const unlessOrphaned = `[ $PPID -gt 1 ] || exit 99; `

// The root often runs before its parent has come back from starting it.
func TestRootStrikesItsHelper(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 3 {
				if err := command("sh", "-c", unlessOrphaned+"kill -STOP $PPID").Run(); err != nil {
					t.Errorf("a root that stops its parent: %v", err)
				}
			}
			for range 10 {
				if out, _ := command("sh", "-c", unlessOrphaned+"echo ran; kill -KILL $PPID").Output(); bytes.Count(out, []byte("ran")) > 1 {
					t.Error("a root that kills its parent ran twice")
				}
			}
		})
	}
	all.Wait()
}

// A socket can get the number of a closed stream, and Go exits on a broken pipe there.
func TestHostWithoutStreams(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	saved, err := unix.FcntlInt(2, unix.F_DUPFD_CLOEXEC, 3)
	must(t, err)
	defer func() { must(t, unix.Dup3(saved, 2, 0)) }()
	must(t, unix.Close(2))

	spec := &driver.Spec{Path: "/bin/sh", Args: []string{"sh", "-c", ":"}, SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}}
	tree, _, err := reaper.Driver{}.Open(driver.Config{})
	must(t, err)
	defer tree.Close()
	_, err = tree.Start(t.Context(), spec)
	must(t, err)
	time.Sleep(100 * time.Millisecond) // the helper ends
	must(t, tree.(driver.Releaser).Release())
}

// A thread's children can be in another pid namespace, where a helper's ids would
// name strangers.
func TestNoReaperInAnotherPidNamespace(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnPids(t) {
		return
	}
	runtime.LockOSThread()
	must(t, unix.Unshare(unix.CLONE_NEWPID))
	first := exec.Command("sleep", "30") // the namespace ends with it
	must(t, first.Start())
	defer func() { must(t, first.Process.Kill()) }()
	cmd := command("true")
	cmd.Drivers = append(cmd.Drivers, pgroup.Driver{})
	if err := cmd.Run(); err != nil || cmd.Result().Backend != "pgroup" {
		t.Errorf("got %v and %+v", err, cmd.Result())
	}
}

func TestHostDiesBetweenReleaseAndClose(t *testing.T) {
	board := fixture.SharedBoard(t)
	if !testenv.InOwnProcess(t) {
		witness.AwaitGone(t, board.Await(t, "guarded"))
		witness.Alive(t, board.Await(t, "released"))
		return
	}
	start := func(d driver.Driver, name string) driver.Backend {
		tree, _, err := d.Open(driver.Config{})
		must(t, err)
		args := append([]string{fixture.Path()}, fixture.Args(board.Mark(name), fixture.Hang())...)
		_, err = tree.Start(t.Context(), &driver.Spec{Path: args[0], Args: args, Env: os.Environ(), Files: make([]*os.File, 3)})
		must(t, err)
		board.Await(t, name)
		return tree
	}
	must(t, start(reaper.Driver{}, "released").(driver.Releaser).Release())
	start(pgroup.Driver{}, "guarded") // its end shows that the guard has acted
}
