package pressure

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/backends/cgroupv2"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

const (
	hostVariable = "PRESSURE_HOST"
	nobody       = 65534
)

// A host is this program run again, to own one tree.
type host struct {
	Backend, Parent       string
	Grace, Linger, Settle time.Duration
	Pdeathsig             syscall.Signal
	OnTerm                string // "stop" or "ignore"; otherwise it dies
	IgnoreChildren        bool
	NoPidfds              bool
	Release               bool
	Argv                  []string
	Cleanup               []proctree.Cleanup
	Board                 fixture.Board // gets the mark "host" once the tree has started
}

func TestMain(m *testing.M) {
	if text, ok := os.LookupEnv(hostVariable); ok {
		var h host
		if err := errors.Join(os.Unsetenv(hostVariable), json.Unmarshal([]byte(text), &h), h.run()); err != nil {
			log.Fatal(err)
		}
		return
	}
	testenv.RunAtOnce(8)
	m.Run()
}

func (h *host) run() error {
	if h.NoPidfds {
		if err := testenv.RefuseNewCalls(syscall.ENOSYS); err != nil {
			return err
		}
	}
	d := driverNamed(h.Backend)
	if h.Parent != "" {
		d = cgroupv2.Driver{Parent: h.Parent}
	}
	cmd := command(d, h.Argv)
	cmd.Grace, cmd.Linger, cmd.Settle, cmd.Cleanup = h.Grace, h.Linger, h.Settle, h.Cleanup
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: h.Pdeathsig}
	term := make(chan os.Signal, 1)
	if h.OnTerm != "" {
		signal.Notify(term, syscall.SIGTERM)
	}
	if h.IgnoreChildren {
		signal.Ignore(syscall.SIGCHLD)
	}
	runtime.LockOSThread() // Pdeathsig goes by the thread
	err := cmd.Start()
	if err == nil && h.Release {
		err = cmd.Release()
	}
	if err := errors.Join(err, h.Board.Post("host")); err != nil {
		return err
	}
	if h.OnTerm == "stop" {
		select {
		case <-term:
			return cmd.Stop(context.Background())
		case <-cmd.Done():
			return nil
		}
	}
	time.Sleep(fixture.Lifetime)
	return nil
}

func (h host) environ() []string {
	text, _ := json.Marshal(h)
	return append(os.Environ(), hostVariable+"="+string(text), "GORACE=atexit_sleep_ms=0")
}

// start returns the host once its tree has started.
func (h host) start(t *testing.T, prepare ...func(*exec.Cmd)) witness.Process {
	t.Helper()
	cmd := exec.Command("/proc/self/exe")
	cmd.Env, cmd.Stderr = h.environ(), os.Stderr
	for _, adjust := range prepare {
		adjust(cmd)
	}
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return h.Board.Await(t, "host")
}

// nest starts the host as the root of a tree on d.
func (h host) nest(t *testing.T, d proctree.Driver, grace time.Duration) *proctree.Cmd {
	t.Helper()
	outer := command(d, []string{fixture.Path()})
	outer.Env, outer.Grace = h.environ(), grace
	start(t, outer)
	h.Board.Await(t, "host")
	return outer
}

func driverNamed(name string) proctree.Driver {
	drivers := proctree.DefaultDrivers()
	return drivers[slices.IndexFunc(drivers, func(d proctree.Driver) bool { return d.Name() == name })]
}

func eachDriver(t *testing.T, test func(*testing.T, proctree.Driver)) {
	t.Parallel()
	for _, d := range proctree.DefaultDrivers() {
		t.Run(d.Name(), func(t *testing.T) {
			t.Parallel()
			// A process looks at /proc's options once, and a namespace's test may yet change them.
			if os.Getpid() != 1 {
				testenv.NeedDriver(t, d)
			}
			test(t, d)
		})
	}
}

func command(d proctree.Driver, argv []string) *proctree.Cmd {
	cmd := proctree.Command(argv[0], argv[1:]...)
	cmd.Drivers = []proctree.Driver{d}
	return cmd
}

func start(t *testing.T, cmd *proctree.Cmd) *proctree.Cmd {
	t.Helper()
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Kill() })
	return cmd
}

// counting leaves the mark name, and then name+"-asked" for each request, which
// it outlives.
func counting(b fixture.Board, name string) fixture.Step {
	return fixture.Do(fixture.OnStop(b.Mark(name+"-asked")), b.Mark(name), fixture.Hang())
}

func wantRequests(t *testing.T, b fixture.Board, want int, names ...string) {
	t.Helper()
	for _, name := range names {
		if got := len(b.Marks(name + "-asked")); got != want {
			t.Errorf("%s was asked %d times, want %d", name, got, want)
		}
	}
}

// helperOf returns the guard or reaper of a host.
func helperOf(t *testing.T, host witness.Process) witness.Process {
	t.Helper()
	return childNamed(t, host, "proctree-")
}

func childNamed(t *testing.T, parent witness.Process, prefix string) witness.Process {
	t.Helper()
	children, err := parent.Children()
	must(t, err)
	i := slices.IndexFunc(children, func(p witness.Process) bool { return strings.HasPrefix(p.Name, prefix) })
	if i < 0 {
		t.Fatalf("no %s among %v", prefix, children)
	}
	return children[i]
}

// halt stops p, and waits until it has.
func halt(t *testing.T, p witness.Process) {
	t.Helper()
	must(t, syscall.Kill(p.Pid, syscall.SIGSTOP))
	witness.Eventually(t, "a process to stop", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Pid))
		return bytes.Contains(stat, []byte(") T "))
	})
}

// publicBoard returns a board that any user may mark.
func publicBoard(t *testing.T) fixture.Board {
	b := fixture.NewBoard(t)
	must(t, os.Chmod(b.Dir, 0o777))
	return b
}

// ownCgroup returns a cgroup that is removed at the test's end.
func ownCgroup(t *testing.T) *testenv.Cgroup {
	cgroup, err := testenv.MakeCgroup()
	testenv.Need(t, "cgroupv2", err)
	t.Cleanup(func() { must(t, cgroup.Remove()) })
	return cgroup
}

// becomeNobody gives up root for good, after moving into cgroup, if any, and
// delegating it.
func becomeNobody(t *testing.T, cgroup string) {
	if cgroup != "" {
		must(t, errors.Join(os.Chown(cgroup, nobody, nobody), os.Chown(cgroup+"/cgroup.procs", nobody, nobody),
			os.WriteFile(cgroup+"/cgroup.procs", []byte("0"), 0)))
	}
	must(t, errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody)))
}

// delegate returns, to a test and to its own process, a cgroup if d needs one.
func delegate(t *testing.T, d proctree.Driver) (cgroup string, pass func(*exec.Cmd)) {
	const variable = "PRESSURE_CGROUP"
	if cgroup = os.Getenv(variable); cgroup == "" && d.Name() == "cgroupv2" {
		cgroup = ownCgroup(t).Dir
	}
	return cgroup, func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, variable+"="+cgroup) }
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
