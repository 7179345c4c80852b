package proctree_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/goproctree/go-proctree/backends/jobobject"
	"github.com/goproctree/go-proctree/backends/polling"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// programsCalled makes copies of the fixture, in a folder whose first word names an editor.
// Call it before NewBoard, whose clean-up ends them.
func programsCalled(t *testing.T, names ...string) (run func(name string, flags []string, steps ...fixture.Step) fixture.Step) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "Kate Smith")
	program, err := os.ReadFile(fixture.Path())
	err = errors.Join(err, os.Mkdir(dir, 0o700))
	for _, name := range names {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), program, 0o700))
	}
	if err != nil {
		t.Fatal(err)
	}
	return func(name string, flags []string, steps ...fixture.Step) fixture.Step {
		return fixture.SpawnProgram(slices.Concat([]string{filepath.Join(dir, name)}, fixture.Args(steps...), flags)...)
	}
}

func sortedPids(processes []proctree.Process) (pids []int) {
	for _, p := range processes {
		pids = append(pids, p.Pid)
	}
	slices.Sort(pids)
	return pids
}

func TestUsersProgramsOutliveAStop(t *testing.T) {
	t.Parallel()
	run := programsCalled(t, "Chrome.EXE", "Ärger.exe", "node.exe")
	for _, name := range []string{"jobobject", "polling", "attached"} {
		t.Run(name, func(t *testing.T) {
			board := fixture.NewBoard(t)
			echo := func(name string) fixture.Step {
				return fixture.Do(board.Mark(name), board.After("ping"), board.Mark(name+"-lives"), fixture.Hang())
			}
			steps := []fixture.Step{
				run("Chrome.EXE", nil, fixture.SpawnProgram(fixture.Argv(echo("tab"))...), echo("browser")),
				run("Ärger.exe", nil, echo("kept")),
				run("Chrome.EXE", []string{"--user-data-dir=C:profile"}, echo("private")),
				run("node.exe", nil, fixture.Spawn(fixture.Plain, fixture.Respawn(board.Mark("worker"), fixture.Hang()), fixture.Hang()), echo("server")),
				echo("root"),
			}
			opts := proctree.Options{Keep: []string{"äRGER"}}
			cmd := proctree.Command(fixture.Path(), fixture.Args(steps...)...)
			cmd.Options = opts
			if cmd.Drivers = []proctree.Driver{jobobject.Driver{}}; name == "polling" {
				cmd.Drivers = []proctree.Driver{polling.Driver{}}
			}
			plain := fixture.Command(steps...)
			start := cmd.Start
			if name == "attached" {
				start = plain.Start
			}
			if err := start(); err != nil {
				t.Fatal(err)
			}
			browser, kept, tab := board.Await(t, "browser"), board.Await(t, "kept"), board.Await(t, "tab")
			root, private, server := board.Await(t, "root"), board.Await(t, "private"), board.Await(t, "server")
			board.Await(t, "worker")

			members, stop, spared := cmd.Members, cmd.Stop, func() []proctree.Process { return cmd.Result().Spared }
			if name == "attached" {
				tree, err := proctree.Attach(root.Pid, opts)
				if err != nil {
					t.Fatal(err)
				}
				defer tree.Close()
				defer func() { _ = plain.Process.Release() }()
				members, stop, spared = tree.Members, tree.Stop, tree.Spared
			} else if err := cmd.Suspend(t.Context()); err != nil {
				t.Fatal(err)
			}
			listed, err := members()
			if pids := sortedPids(listed); err != nil || len(pids) != 5 || slices.Contains(pids, tab.Pid) {
				t.Errorf("members: %v, %v; want five, and nothing that is spared", listed, err)
			}
			if err := stop(t.Context()); err != nil {
				t.Fatal(err)
			}
			witness.Gone(t, append(board.Marks("worker"), root, private, server)...)
			if got := sortedPids(spared()); !slices.Equal(got, slices.Sorted(slices.Values([]int{browser.Pid, kept.Pid}))) {
				t.Errorf("spared %v; want %v and %v", got, browser, kept)
			}
			if err := board.Post("ping"); err != nil {
				t.Fatal(err)
			}
			for _, name := range []string{"browser", "kept", "tab"} {
				board.Await(t, name+"-lives")
			}
		})
	}
}

func TestSparedProgramIsNoLeftover(t *testing.T) {
	t.Parallel()
	run := programsCalled(t, "msedge.exe")
	for _, d := range []proctree.Driver{jobobject.Driver{}, polling.Driver{}} {
		for _, nothing := range []bool{false, true} {
			board := fixture.NewBoard(t)
			cmd := proctree.Command(fixture.Path(), fixture.Args(run("msedge.exe", nil, board.Mark("browser"), fixture.Hang()), board.After("browser"))...)
			cmd.Options = proctree.Options{Drivers: []proctree.Driver{d}, FailOnLeftovers: true, KeepNothing: nothing}
			err := cmd.Run()
			if lives := board.Await(t, "browser").Alive(); lives == nothing || errors.Is(err, proctree.ErrLeftovers) != nothing {
				t.Errorf("on %s with KeepNothing=%v: %v, and the browser lives: %v", d.Name(), nothing, err, lives)
			}
		}
	}
}
