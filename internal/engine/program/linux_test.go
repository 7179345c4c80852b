//go:build linux && !imitatemacos

package program_test

import (
	"context"
	"errors"
	"os"
	osexec "os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

func TestAHardLimitIsARefusal(t *testing.T) {
	startHost(t, func(fixture.Board) {
		must(t, unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: 100, Max: 100}))
		before := os.Environ()
		if err := proctree.NoOrphans(); err == nil || !strings.Contains(err.Error(), "limit on file locks") {
			t.Fatalf("NoOrphans = %v", err)
		}
		if !slices.Equal(os.Environ(), before) || len(helpersOf(t, os.Getpid())) > 0 {
			t.Fatal("the failure has changed the environment, or left a helper")
		}
	})
}

// Each level is a copy of the test's host with an empty environment, so only stamps link them.
func TestProgramsNest(t *testing.T) {
	const levelVariable = "PROCTREE_TEST_LEVEL"
	h := startGuarded(t, func(b fixture.Board) {
		level := os.Getenv(levelVariable) + "i"
		must(t, fixture.Command(daemon(b, fixture.EmptyEnv, level)).Run())
		if len(level) < 4 {
			inner := osexec.Command(os.Args[0], os.Args[1:]...)
			inner.Env = []string{hostVariable + "=" + b.Dir, levelVariable + "=" + level}
			must(t, inner.Start())
		}
		b.Await(t, "iiii")
		if level != "i" {
			time.Sleep(fixture.Lifetime)
		}
	})
	h.kill()
	witness.AwaitGone(t, h.Processes()...)
}

// A program that runs itself again as a daemon must keep that daemon's own promise.
func TestAReleasedProgramKeepsItsOwnStamp(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		const innerVariable = "PROCTREE_TEST_INNER"
		h := startGuarded(t, func(b fixture.Board) {
			if os.Getenv(innerVariable) != "" {
				must(t, b.Post("inner"))
				b.Await(t, "released")
				must(t, fixture.Command(daemon(b, fixture.EmptyEnv, "daemon")).Run())
				time.Sleep(fixture.Lifetime)
			}
			inner := exec.Command(os.Args[0], os.Args[1:]...)
			inner.Env, inner.Options.Drivers = append(os.Environ(), innerVariable+"=1"), only
			must(t, inner.Start())
			b.Await(t, "inner")
			must(t, errors.Join(inner.Process.Release(), b.Post("released")))
			b.Await(t, "daemon")
		})
		h.killAndOutlast(t)
		witness.Alive(t, h.Await(t, "inner"), h.Await(t, "daemon"))
		must(t, h.Await(t, "inner").Kill())
		witness.AwaitGone(t, h.Await(t, "daemon"))
	})
}

func TestAProgramRunsItselfAgain(t *testing.T) {
	const againVariable = "PROCTREE_TEST_AGAIN"
	h := startGuarded(t, func(b fixture.Board) {
		switch life := os.Getenv(againVariable); life {
		case "":
			must(t, fixture.Command(saver(b, "first", 3*time.Second)).Start())
			b.Await(t, "first")
			fallthrough
		case "i":
			must(t, os.Setenv(againVariable, life+"i"))
			must(t, syscall.Exec(os.Args[0], os.Args, os.Environ()))
		}
		released := proctree.Command(fixture.Path(), fixture.Args(stay(b, "released"))...)
		must(t, errors.Join(released.Start(), released.Release(), fixture.Command(saver(b, "last", 3*time.Second)).Start()))
		b.Await(t, "released")
		b.Await(t, "last")
	})
	witness.Eventually(t, "the idle guard to exit", func() bool { return len(witness.Living(helpersOf(t, h.cmd.Process.Pid)...)) == 2 })
	h.killAndOutlast(t)
	wantSaved(t, h.Board, "first")
	wantSaved(t, h.Board, "last")
	witness.Alive(t, h.Await(t, "released"))
}

// A daemon that is made at once, with no environment, is too quick for any list of members.
func TestAQuickDaemonThatIsReleasedLivesOn(t *testing.T) {
	const daemons = 20
	setsid := testenv.NeedProgram(t, "setsid")
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		h := startGuarded(t, func(b fixture.Board) {
			for i := range daemons {
				cmd := exec.Command(setsid, append([]string{"-f", "env", "-i"}, fixture.Argv(stay(b, strconv.Itoa(i)))...)...)
				cmd.Options.Drivers = only
				must(t, errors.Join(cmd.Start(), cmd.Process.Release()))
			}
			for i := range daemons {
				b.Await(t, strconv.Itoa(i))
			}
		})
		h.killAndOutlast(t)
		for i := range daemons {
			witness.Alive(t, h.Await(t, strconv.Itoa(i)))
		}
	})
}

// A tracked command's start calls its context, and so lets the test start another in the middle of it.
func TestAReleaseSparesNoOtherCommand(t *testing.T) {
	h := startGuarded(t, func(b fixture.Board) {
		other := fixture.Command(fixture.Spawn(fixture.Plain, stay(b, "grandchild")), stay(b, "child"))
		other.Env = []string{}
		ctx := &meddlingContext{t.Context(), sync.OnceFunc(func() { must(t, other.Start()) })}
		cmd := osexec.CommandContext(ctx, fixture.Path(), fixture.Args(stay(b, "released"))...)
		tree, err := proctree.Track(cmd, proctree.Options{})
		must(t, errors.Join(err, cmd.Start(), tree.Close()))
		for _, name := range []string{"child", "grandchild", "released"} {
			b.Await(t, name)
		}
	})
	h.killAndOutlast(t)
	witness.Gone(t, h.Await(t, "child"), h.Await(t, "grandchild"))
	witness.Alive(t, h.Await(t, "released"))
}

type meddlingContext struct {
	context.Context
	meddle func()
}

func (c *meddlingContext) Done() <-chan struct{} {
	c.meddle()
	return c.Context.Done()
}
