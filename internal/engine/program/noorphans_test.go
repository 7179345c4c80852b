package program_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// bare takes from a daemon all that it need not have to be found here.
func bare() fixture.How {
	if proctable.OS == "linux" || runtime.GOOS == "windows" {
		return fixture.EmptyEnv
	}
	return fixture.Plain
}

func TestEveryShapeEndsWithTheProgram(t *testing.T) {
	h := startGuarded(t, func(b fixture.Board) {
		for _, shape := range fixture.Shapes() {
			if shape.Needs == fixture.Contained && bare() == fixture.Plain {
				continue
			}
			own, err := b.Sub(shape.Name)
			must(t, err)
			cmd := fixture.Command(shape.Steps(own)...)
			if bare() != fixture.Plain {
				cmd.Env = []string{}
			}
			must(t, cmd.Start())
			own.Await(t, fixture.MarkRoot)
		}
	})
	living, err := h.Living()
	if must(t, err); len(living) < 20 {
		t.Fatalf("only these are alive: %v", living)
	}
	h.killAndOutlast(t)
	witness.Eventually(t, "the end of all", func() bool {
		living, err := h.Living()
		return err == nil && len(living) == 0
	})
}

func TestAnExitEndsOnlyWhatWasStartedSince(t *testing.T) {
	h := startHost(t, func(b fixture.Board) {
		must(t, fixture.Command(b.Mark("earlier"), b.After("called"), daemon(b, fixture.Plain, "its daemon"), fixture.Hang()).Start())
		b.Await(t, "earlier")
		must(t, proctree.NoOrphans())
		must(t, fixture.Command(daemon(b, bare(), "later")).Run())
		must(t, proctree.NoOrphans())
		must(t, b.Post("called"))
		b.Await(t, "its daemon")
	})
	helpers := helpersOf(t, h.cmd.Process.Pid)
	must(t, h.input.Close())
	must(t, h.cmd.Wait())
	witness.AwaitGone(t, append(helpers, h.Await(t, "later"))...)
	witness.Alive(t, h.Await(t, "earlier"), h.Await(t, "its daemon"))
}

func TestWhatIsReleasedLivesOn(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		// Each starts its daemon only when it is no longer in its tree.
		late := func(b fixture.Board, name string) fixture.Step {
			return fixture.Do(b.Mark(name), b.After("released"), daemon(b, fixture.Plain, name+" daemon"), fixture.Hang())
		}
		ways := []string{"Release", "KeepLeftovers", "Process.Release", "Close"}
		h := startGuarded(t, func(b fixture.Board) {
			released := proctree.Command(fixture.Path(), fixture.Args(late(b, "Release"))...)
			released.Drivers = only
			must(t, released.Start())
			b.Await(t, "Release")
			must(t, released.Release())

			kept := proctree.Command(fixture.Path(), fixture.Args(fixture.Spawn(fixture.NoStdio, late(b, "KeepLeftovers")), b.After("KeepLeftovers"))...)
			kept.Drivers, kept.KeepLeftovers, kept.Settle = only, true, -1
			must(t, kept.Run())

			dropIn := exec.Command(fixture.Path(), fixture.Args(late(b, "Process.Release"))...)
			dropIn.Options.Drivers = only
			must(t, dropIn.Start())
			must(t, dropIn.Process.Release())

			tracked := fixture.Command(late(b, "Close"))
			tree, err := proctree.Track(tracked, proctree.Options{})
			must(t, errors.Join(err, tracked.Start(), tree.Close()))

			must(t, b.Post("released"))
			for _, way := range ways {
				b.Await(t, way+" daemon")
			}
			must(t, fixture.Command(daemon(b, fixture.Plain, "other")).Run())
			awaitTies()
		})
		h.killAndOutlast(t)
		witness.AwaitGone(t, h.Await(t, "other"))
		for _, way := range ways {
			witness.Alive(t, h.Await(t, way), h.Await(t, way+" daemon"))
		}
	})
}

func TestWhatIsDetachedLivesOn(t *testing.T) {
	h := startGuarded(t, func(b fixture.Board) {
		cmd := exec.Command(fixture.Path(), fixture.Args(daemon(b, fixture.Plain, "daemon"))...)
		cmd.SysProcAttr = detaching()
		must(t, cmd.Run())
	})
	h.killAndOutlast(t)
	witness.Alive(t, h.Await(t, "daemon"))
}

func TestLeftoversOfTheDropInEnd(t *testing.T) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		h := startGuarded(t, func(b fixture.Board) {
			cmd := exec.Command(fixture.Path(), fixture.Args(daemon(b, fixture.Plain, "daemon"))...)
			cmd.Options.Drivers = only
			must(t, cmd.Run())
		})
		witness.Alive(t, h.Await(t, "daemon"))
		h.kill()
		witness.AwaitGone(t, h.Await(t, "daemon"))
	})
}

func TestWhatATreeKeptLivesOn(t *testing.T) {
	testKeep(t, fixture.Exit(0), func(t *testing.T, cmd *proctree.Cmd) { must(t, cmd.Wait()) })
}

func TestWhatARunningTreeKeepsLivesOn(t *testing.T) {
	testKeep(t, fixture.Hang(), func(*testing.T, *proctree.Cmd) { awaitTies() })
}

func testKeep(t *testing.T, rootsEnd fixture.Step, hostsEnd func(*testing.T, *proctree.Cmd)) {
	eachDriver(t, func(t *testing.T, only []proctree.Driver) {
		h := startGuarded(t, func(b fixture.Board) {
			agent := append([]string{copyAs(t, b, "agent")}, fixture.Args(fixture.Spawn(fixture.Plain, stay(b, "child")), stay(b, "agent"))...)
			cmd := proctree.Command(fixture.Path(), fixture.Args(fixture.SpawnProgram(agent...), b.After("agent"), b.After("child"), rootsEnd)...)
			cmd.Drivers, cmd.Keep = only, []string{"agent"}
			must(t, cmd.Start())
			b.Await(t, "agent")
			b.Await(t, "child")
			hostsEnd(t, cmd)
		})
		h.killAndOutlast(t)
		witness.Alive(t, h.Await(t, "agent"), h.Await(t, "child"))
	})
}

func TestTheUsersOwnProgramLivesOn(t *testing.T) {
	h := startGuarded(t, func(b fixture.Board) {
		browser := fixture.Command(fixture.Spawn(fixture.Plain, stay(b, "tab")), stay(b, "browser"))
		browser.Path = copyAs(t, b, "firefox")
		browser.Args[0] = browser.Path
		must(t, browser.Start())
		must(t, fixture.Command(daemon(b, fixture.Plain, "other")).Run())
		b.Await(t, "browser")
		b.Await(t, "tab")
		awaitTies()
	})
	h.killAndOutlast(t)
	witness.AwaitGone(t, h.Await(t, "other"))
	witness.Alive(t, h.Await(t, "browser"), h.Await(t, "tab"))
}

func TestATrackedTreeEndsWithItsHost(t *testing.T) {
	h := startHost(t, func(b fixture.Board) {
		for _, name := range []string{"held", "closed"} {
			cmd := fixture.Command(daemon(b, fixture.Plain, name))
			tree, err := proctree.Track(cmd, proctree.Options{Require: proctree.Guarantees{DiesWithHost: true}})
			must(t, err)
			if must(t, cmd.Run()); name == "closed" {
				must(t, tree.Close())
			}
		}
	})
	h.killAndOutlast(t)
	witness.AwaitGone(t, h.Await(t, "held"))
	witness.Alive(t, h.Await(t, "closed"))
}

// copyAs returns a copy of the fixture under another name.
func copyAs(t *testing.T, b fixture.Board, name string) string {
	t.Helper()
	path := filepath.Join(b.Dir, name+programSuffix)
	program, err := os.ReadFile(fixture.Path())
	must(t, errors.Join(err, os.WriteFile(path, program, 0o700)))
	return path
}
