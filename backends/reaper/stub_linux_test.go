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
	"github.com/goproctree/go-proctree/backends/reaper/internal/stub"
	"github.com/goproctree/go-proctree/conformance"
	"github.com/goproctree/go-proctree/internal/helperctl"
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

// useStubs has this process's later trees begin with a stub that lasts.
func useStubs(t *testing.T) {
	t.Helper()
	stub.Patience = fixture.Lifetime
	must(t, command("true").Run())
	for range 30 { // a stub that is slow to start is woken, and becomes a reaper
		if beginsWithStub(t) {
			return
		}
	}
	testenv.Need(t, "stub", errors.New("trees do not begin with a stub here"))
}

// beginsWithStub goes by a stub's showing the host's command line.
func beginsWithStub(t *testing.T) bool {
	t.Helper()
	parent, err := command("sh", "-c", "cat /proc/$PPID/cmdline").Output()
	must(t, err)
	return bytes.HasPrefix(parent, []byte(os.Args[0]+"\x00"))
}

// The other conformance test has stubs that give way after their usual time.
func TestConformanceWithLastingStubs(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t, func(cmd *exec.Cmd) { cmd.Args = append(cmd.Args, "-test.timeout=8m") }) {
		return
	}
	useStubs(t)
	testenv.MayLackOnly(t, "Limits", "NoHelper", "a cgroup")
	conformance.TestDriver(t, reaper.Driver{})
}

func TestStubIsInvisible(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t, withOddInheritance) {
		return
	}
	helperctl.WakeInterval = fixture.Lifetime
	useStubs(t)
	sameAsOSExec(t, nil)
	sameAsOSExec(t, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGUSR1})

	// The thread changes after the guard has started, and is never unlocked.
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
	if !beginsWithStub(t) {
		t.Error("those trees had no stub")
	}

	// Go forgets the limit that it had raised, and the first tree after that shows it.
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 200, Max: 400}))
	sameAsOSExec(t, nil)
	if !beginsWithStub(t) {
		t.Error("stubs did not come back")
	}
}

// Each of the root's descriptors is to be one that the host has at a lower number.
func TestStubShufflesDescriptors(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	useStubs(t)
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

func TestStubReportsFailuresAndStatuses(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	useStubs(t)
	text := t.TempDir() + "/text"
	must(t, os.WriteFile(text, []byte("\x00"), 0o755))
	if _, isPath := errors.AsType[*fs.PathError](command(text).Run()); !isPath {
		t.Error("a program that cannot be run gave no PathError")
	}
	signal.Ignore(syscall.SIGCHLD) // which would take the root's status from a careless stub
	var all sync.WaitGroup
	for code := range 16 {
		all.Go(func() {
			for range 10 {
				cmd := command("sh", "-c", "exit "+strconv.Itoa(code))
				_ = cmd.Run()
				if r := cmd.Result(); r == nil || r.Exit.Code != code || r.Usage.CPUCoverage != proctree.CoverageComplete {
					t.Errorf("want status %d, got %+v", code, r)
				}
				runtime.GC() // of whatever a stub still needs, if it is not held
			}
		})
	}
	all.Wait()
}

// unlessOrphaned keeps a script's signals to $PPID away from init.
const unlessOrphaned = `[ $PPID -gt 1 ] || exit 99; `

// The root often runs before its parent has come back from starting it.
func TestRootStrikesItsStub(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	useStubs(t)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 3 {
				if err := command("sh", "-c", unlessOrphaned+"kill -STOP $PPID").Run(); err != nil {
					t.Errorf("a root that stops its parent: %v", err)
				}
			}
			for range 10 {
				_ = command("true").Run() // brings stubs back
				if out, _ := command("sh", "-c", unlessOrphaned+"echo ran; kill -KILL $PPID").Output(); bytes.Count(out, []byte("ran")) > 1 {
					t.Error("a root that kills its parent ran twice")
				}
			}
		})
	}
	all.Wait()
}

func TestSignalsDuringTheHandover(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	useStubs(t)
	const script = unlessOrphaned + `kill -CONT $PPID; i=0; while [ $i -lt 10000 ] && kill -HUP $PPID && kill -INT $PPID; do i=$((i+1)); done`
	must(t, command("sh", "-c", script).Run())
}

// A socket can get the number of a closed stream, and Go exits on a broken pipe there.
func TestStubOfAHostWithoutStreams(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	useStubs(t)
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
	time.Sleep(100 * time.Millisecond) // the stub ends unobserved
	must(t, tree.(driver.Releaser).Release())
}

func TestNoStubNearALimitOnProcesses(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	helperctl.WakeInterval = fixture.Lifetime
	useStubs(t)
	must(t, unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: 2000, Max: 2000}))
	if beginsWithStub(t) {
		t.Error("the helper would start after the tree, which may leave it no thread")
	}
}

// A thread's children can be in another pid namespace, where a helper's ids would
// name strangers.
func TestNoReaperInAnotherPidNamespace(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnPids(t) {
		return
	}
	useStubs(t)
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

const boardVariable = "PROCTREE_TEST_BOARD"

// withDoomedHost runs the test again as a host, whose trees have lasting stubs. It
// passes that host to kill, and checks that the trees go and a bystander stays.
// The host calls then once its trees are complete.
func withDoomedHost(t *testing.T, start func(*exec.Cmd) error, then func(), kill func(host *exec.Cmd, stubs []witness.Process)) {
	// Only a stub that lives can hold shape 6, and a root's exit would end the stub.
	shapes := slices.DeleteFunc(fixture.Shapes(), func(s fixture.Shape) bool { return s.Needs > fixture.Tracked || s.RootExits || s.Number == 5 })
	if dir := os.Getenv(boardVariable); dir != "" {
		helperctl.WakeInterval = fixture.Lifetime
		useStubs(t)
		board := fixture.Board{Dir: dir}
		for _, shape := range shapes {
			b, err := board.Sub(strconv.Itoa(shape.Number))
			must(t, err)
			cmd := command(fixture.Path(), fixture.Args(shape.Steps(b)...)...)
			// A stub that lived would become a reaper, and give the stubborn shapes their grace.
			cmd.Foreground, cmd.Grace = shape.Number%2 == 0, fixture.Lifetime
			must(t, cmd.Start())
			b.Await(t, fixture.MarkRoot)
		}
		must(t, board.Post("host"))
		board.Await(t, "go")
		then()
		time.Sleep(fixture.Lifetime)
	}

	board := fixture.NewBoard(t)
	bystander, err := fixture.StartBystander(fixture.NewSession)
	must(t, err)
	host := exec.Command(fixture.Path(), "-test.run=^"+t.Name()+"$")
	host.Env, host.Stderr = append(os.Environ(), boardVariable+"="+board.Dir), os.Stderr
	must(t, start(host))
	children, err := board.Await(t, "host").Children()
	must(t, err)
	stubs := slices.DeleteFunc(children, func(p witness.Process) bool {
		line, _ := os.ReadFile("/proc/" + strconv.Itoa(p.Pid) + "/cmdline")
		return !bytes.HasPrefix(line, []byte(fixture.Path()))
	})
	if len(stubs) != len(shapes) {
		t.Errorf("%d trees have the stubs %v", len(shapes), stubs)
	}
	must(t, board.Post("go"))
	kill(host, stubs)
	witness.Eventually(t, "the trees to end", func() bool {
		living, _ := board.Living()
		return len(living) == 0
	})
	must(t, bystander.Dismiss())
}

func TestHostKilledWithItsStubs(t *testing.T) {
	t.Parallel()
	withDoomedHost(t, (*exec.Cmd).Start, func() {}, func(host *exec.Cmd, stubs []witness.Process) {
		must(t, host.Process.Signal(syscall.SIGSTOP))
		witness.Eventually(t, "the host to stop", func() bool {
			stat, _ := os.ReadFile("/proc/" + strconv.Itoa(host.Process.Pid) + "/stat")
			return bytes.Contains(stat, []byte(") T "))
		})
		for _, stub := range stubs {
			must(t, stub.Kill())
		}
		must(t, host.Process.Kill())
		_ = host.Wait()
	})
}

// Release kills the stub, which to the guard must not look like a death with the host.
func TestHostDiesBetweenReleaseAndClose(t *testing.T) {
	board := fixture.SharedBoard(t)
	if !testenv.InOwnProcess(t) {
		witness.AwaitGone(t, board.Await(t, "guarded"))
		witness.Alive(t, board.Await(t, "released"))
		return
	}
	helperctl.WakeInterval = fixture.Lifetime
	useStubs(t)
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
