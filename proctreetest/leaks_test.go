package proctreetest

import (
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goproctree/go-proctree/backends/polling"
	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// A test of leaks runs this program again, in which it is the only test, and plays a package's tests
// as its subtests. These variables tell that program so.
const (
	boardVariable = "PROCTREE_TEST_PLAYED_BOARD"
	mainVariable  = "PROCTREE_TEST_PLAYED_MAIN"
	copyVariable  = "PROCTREE_TEST_PLAYED_COPY"
)

var played = fixture.Board{Dir: os.Getenv(boardVariable)}

func TestMain(m *testing.M) {
	if fixture.Main(); os.Getenv(mainVariable) == "" {
		testenv.RunAtOnce(8)
		m.Run()
		return
	}
	if os.Getenv(copyVariable) == "" {
		if err := fixture.Command(played.Mark("server"), played.After("request"), daemon("worker"), fixture.Hang()).Start(); err != nil {
			panic(err)
		}
	}
	Main(m)
	fmt.Println("TestMain goes on")
}

// A run is what came of such a program.
type run struct {
	fixture.Board
	*testing.T
	output string
	failed bool
}

func play(t *testing.T, withMain bool, tests func(t *testing.T)) *run {
	t.Helper()
	if played.Dir != "" {
		tests(t)
		return nil
	}
	t.Parallel()
	r := &run{Board: fixture.NewBoard(t), T: t}
	cmd := osexec.Command(fixture.Path(), "-test.v", "-test.timeout=55s", "-test.run=^"+t.Name()+"$")
	if cmd.Env = append(os.Environ(), boardVariable+"="+r.Dir, "GORACE=atexit_sleep_ms=0"); withMain {
		cmd.Env = append(cmd.Env, mainVariable+"=1")
	}
	out, err := cmd.CombinedOutput()
	r.output, r.failed = strings.ReplaceAll(string(out), "\r", ""), err != nil
	t.Log(r.output)
	return r
}

// wantFailed takes the subtests that are to fail.
func (r *run) wantFailed(packageFails bool, subtests ...string) {
	r.Helper()
	var got []string
	for _, match := range regexp.MustCompile(`--- FAIL: \w+/(\S+)`).FindAllStringSubmatch(r.output, -1) {
		got = append(got, match[1])
	}
	if r.failed != packageFails || !slices.Equal(got, subtests) || len(subtests) == 0 && strings.Contains(r.output, "--- FAIL") {
		r.Errorf("the package failed: %v, and so did %q; want %v and %q", r.failed, got, packageFails, subtests)
	}
}

// wantEnded checks that each process was named once, and has gone.
func (r *run) wantEnded(marks ...string) {
	r.Helper()
	for _, mark := range marks {
		p := r.Await(r.T, mark)
		witness.Gone(r.T, p)
		if lines := regexp.MustCompile(`(?m)^ +`+strconv.Itoa(p.Pid)+` \(.*\), \S+s old: .*proctree-fixture `).FindAllString(r.output, -1); len(lines) != 1 {
			r.Errorf("%v is named %d times", p, len(lines))
		}
	}
}

func stay(name string) fixture.Step { return fixture.Do(played.Mark(name), fixture.Hang()) }

func daemon(name string) fixture.Step {
	return fixture.Do(fixture.Daemon(fixture.NoStdio, stay(name)), played.After(name))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// leak starts a child, which it returns once that has made its mark.
func leak(t *testing.T, name string, first ...fixture.Step) *osexec.Cmd {
	t.Helper()
	cmd := fixture.Command(fixture.Do(first...), stay(name))
	must(t, cmd.Start())
	played.Await(t, name)
	return cmd
}

func TestTheTestThatLeaksIsNamed(t *testing.T)          { testLeakIsNamed(t, false) }
func TestTheTestThatLeaksIsNamedUnderMain(t *testing.T) { testLeakIsNamed(t, true) }

func testLeakIsNamed(t *testing.T, withMain bool) {
	r := play(t, withMain, func(t *testing.T) {
		t.Run("leaky", func(t *testing.T) {
			FailOnLeaks(t)
			leak(t, "child")
			how := fixture.NoStdio
			if proctable.OS == "linux" || proctable.OS == "windows" {
				how |= fixture.EmptyEnv
			}
			must(t, fixture.Command(fixture.Daemon(how, stay("daemon")), played.After("daemon")).Run())
			must(t, proctree.Command(fixture.Path(), fixture.Args(stay("tree"))...).Start())
			played.Await(t, "tree")
			kept := exec.Command(fixture.Path(), fixture.Args(played.After("stamped"), fixture.Daemon(how, stay("kept")), played.After("kept"))...)
			kept.Options.Drivers, kept.Options.KeepLeftovers = []proctree.Driver{polling.Driver{}}, true
			must(t, errors.Join(kept.Start(), played.Post("stamped"), kept.Wait()))
			unmarked := fixture.Command(stay("unmarked"))
			unmarked.Env = []string{}
			must(t, unmarked.Start())
			played.Await(t, "unmarked")
			removeStamp(unmarked.Process.Pid)
		})
		t.Run("next", func(t *testing.T) { FailOnLeaks(t) })
	})
	if r != nil {
		r.wantFailed(true, "leaky")
		r.wantEnded("child", "daemon", "tree", "kept", "unmarked")
		if !regexp.MustCompile(`leaks_test.go:\d+: the test leaked:`).MatchString(r.output) {
			t.Error("the failure is not the test's own")
		}
	}
}

func TestNoFalseAlarm(t *testing.T) {
	r := play(t, true, func(t *testing.T) {
		shared := leak(t, "shared", fixture.Spawn(fixture.Plain, played.After("request"), daemon("its daemon"), fixture.Spawn(fixture.Plain, stay("backend")), fixture.Hang()))
		t.Cleanup(func() {
			tree, err := proctree.Attach(shared.Process.Pid, proctree.Options{})
			must(t, err)
			must(t, errors.Join(tree.Kill(), tree.Close(), played.Await(t, "its daemon").Kill()))
		})
		environment := os.Environ()
		t.Run("others fork", func(t *testing.T) {
			FailOnLeaks(t)
			must(t, played.Post("request"))
			played.Await(t, "worker")
			played.Await(t, "backend")
			played.Await(t, "its daemon")
		})
		t.Run("cleans up", func(t *testing.T) {
			FailOnLeaks(t)
			cmd := leak(t, "child")
			t.Cleanup(func() { _ = cmd.Process.Kill() }) // and leaves a zombie
			must(t, Command(t, fixture.Path(), fixture.Args(daemon("daemon"), fixture.Hang())...).Start())
			played.Await(t, "daemon")
		})
		exitsLater := func(t *testing.T) {
			FailOnLeaks(t)
			cmd := fixture.Command(fixture.Print("."), fixture.Sleep(300*time.Millisecond))
			output, err := cmd.StdoutPipe()
			must(t, errors.Join(err, cmd.Start()))
			_, err = output.Read(make([]byte, 1))
			must(t, err)
		}
		t.Run("exits later", exitsLater)
		if proctable.OS != "darwin" {
			t.Run("in a bubble", func(t *testing.T) { synctest.Test(t, exitsLater) })
		}
		if !slices.Equal(os.Environ(), environment) {
			t.Error("the environment has changed")
		}
	})
	if r != nil {
		r.wantFailed(false)
		witness.Alive(t, r.Await(t, "server"), r.Await(t, "worker"))
	}
}

func TestAHelperIsNoLeak(t *testing.T) {
	r := play(t, false, func(t *testing.T) {
		FailOnLeaks(t)
		must(t, exec.Command(fixture.Path(), fixture.Args()...).Run())
	})
	if r != nil {
		r.wantFailed(false)
	}
}

func TestALeakOfParallelTestsFailsThePackage(t *testing.T) {
	r := play(t, false, func(t *testing.T) {
		t.Run("innocent", func(t *testing.T) {
			FailOnLeaks(t)
			t.Parallel()
			played.Await(t, "child")
		})
		t.Run("alone", func(t *testing.T) { FailOnLeaks(t) })
		t.Run("leaky", func(t *testing.T) {
			t.Parallel()
			FailOnLeaks(t)
			leak(t, "child", daemon("daemon"))
		})
	})
	if r != nil {
		r.wantFailed(true)
		r.wantEnded("child", "daemon")
		for _, name := range []string{"innocent", "leaky"} {
			if !regexp.MustCompile(`cannot be known.* ` + t.Name() + "/" + name + `[,.]`).MatchString(r.output) {
				t.Errorf("%s is not a suspect", name)
			}
		}
	}
}

func TestAnotherTestsProcessIsLeftAlone(t *testing.T) {
	r := play(t, false, func(t *testing.T) {
		// pair has a test end while another's process runs.
		pair := func(name string, begin func(*testing.T)) (checked, other func(*testing.T)) {
			return func(t *testing.T) {
					t.Cleanup(func() { must(t, played.Post(name+" over")) })
					FailOnLeaks(struct{ testing.TB }{t})
					begin(t)
					must(t, played.Post(name+" begun"))
					played.Await(t, name)
				}, func(t *testing.T) {
					begin(t)
					played.Await(t, name+" begun")
					if name == "goroutines" {
						FailOnLeaks(t)
					}
					cmd := leak(t, name)
					played.Await(t, name+" over")
					witness.Alive(t, played.Await(t, name))
					_, _ = cmd.Process.Kill(), cmd.Wait()
				}
		}
		checked, other := pair("goroutines", func(*testing.T) {})
		var both sync.WaitGroup
		both.Go(func() { t.Run("checked", checked) })
		both.Go(func() { t.Run("other", other) })
		both.Wait()
		checked, other = pair("parallel", (*testing.T).Parallel)
		t.Run("checked in parallel", checked)
		t.Run("unchecked", other)
	})
	if r != nil {
		r.wantFailed(false)
	}
}

func TestParallelSubtestsLeakForTheirParent(t *testing.T) {
	r := play(t, false, func(t *testing.T) {
		t.Run("waiting", func(t *testing.T) {
			FailOnLeaks(t)
			t.Parallel()
		})
		t.Run("parent", func(t *testing.T) {
			FailOnLeaks(t)
			for _, name := range []string{"a", "b"} {
				t.Run(name, func(t *testing.T) {
					FailOnLeaks(t)
					t.Parallel()
					must(t, fixture.Command(daemon(name)).Run())
				})
			}
		})
	})
	if r != nil {
		r.wantFailed(true, "parent")
		r.wantEnded("a", "b")
	}
}

func TestMainFindsWhatNoTestLooksFor(t *testing.T) {
	r := play(t, true, func(t *testing.T) { leak(t, "child", daemon("daemon")) })
	if r != nil {
		r.wantFailed(true)
		r.wantEnded("child", "daemon")
		if !strings.Contains(r.output, "TestMain goes on") {
			t.Error("Main did not return")
		}
	}
}

func TestMainLeavesACopyOfTheProgramAlone(t *testing.T) {
	r := play(t, true, func(t *testing.T) {
		if os.Getenv(copyVariable) != "" {
			leak(t, "child")
			return
		}
		again := osexec.Command(os.Args[0], os.Args[1:]...)
		again.Env = append(os.Environ(), copyVariable+"=1")
		must(t, again.Run())
		witness.Alive(t, played.Await(t, "child"))
		must(t, played.Await(t, "child").Kill())
	})
	if r != nil {
		r.wantFailed(false)
	}
}

func TestMainKeepsAFailure(t *testing.T) {
	if r := play(t, true, func(t *testing.T) { t.Run("failing", (*testing.T).Fail) }); r != nil {
		r.wantFailed(true, "failing")
	}
}

func TestMainClearsUpAfterACrash(t *testing.T) {
	r := play(t, true, func(t *testing.T) {
		FailOnLeaks(t)
		leak(t, "child", daemon("daemon"))
		go panic("as -timeout does")
		select {}
	})
	if r != nil {
		witness.AwaitGone(t, r.Await(t, "child"), r.Await(t, "daemon"))
	}
}

func TestOutputReadsAsTheTestsOwn(t *testing.T) {
	r := play(t, false, func(t *testing.T) {
		must(t, Command(t, fixture.Path(), fixture.Args(fixture.Print("hello\n"))...).Run())
	})
	if r != nil && !regexp.MustCompile(`(?m)^    leaks_test.go:\d+: \S+: hello$`).MatchString(r.output) {
		t.Error("the line is not under the test's own file")
	}
}
