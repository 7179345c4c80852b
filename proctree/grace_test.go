package proctree_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func TestBeginGraceKillsWithoutAsking(t *testing.T) {
	t.Parallel()
	cmd, board := stubborn(t.Context(), t, proctree.Options{Grace: 50 * time.Millisecond})
	cmd.BeginGrace()
	if !cmd.InGrace() {
		t.Error("InGrace() = false")
	}
	wantError(t, wait(t, cmd), "")
	board.Gone(t)
	if r := cmd.Result(); r.EndedBy != proctree.StepKill || len(board.Marks("asked")) > 0 {
		t.Errorf("got %+v after %d requests", r, len(board.Marks("asked")))
	}
}

func TestNothingIsKeptInAGrace(t *testing.T) {
	t.Parallel()
	for _, calledOff := range []bool{false, true} {
		board := fixture.NewBoard(t)
		cmd := command(fixture.Spawn(fixture.Plain, board.Mark("child"), fixture.Hang()), board.After("child"), board.After("go"))
		cmd.KeepLeftovers, cmd.Settle, cmd.Grace = true, -1, never
		start(t, cmd)
		if callOff := cmd.BeginGrace(); calledOff {
			callOff()
		}
		if cmd.InGrace() == calledOff {
			t.Errorf("called off %v: InGrace() = %v", calledOff, calledOff)
		}
		must(t, board.Post("go"))
		must(t, wait(t, cmd))
		if r := cmd.Result(); (r.EndedBy == proctree.StepRelease) != calledOff {
			t.Errorf("called off %v: got %+v", calledOff, r)
		}
	}
}

func TestIdleTimeout(t *testing.T) {
	t.Parallel()
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	must(t, err)
	t.Cleanup(func() { file.Close() })
	for name, connect := range map[string]func(*proctree.Cmd){
		"nowhere": func(*proctree.Cmd) {},
		"file":    func(c *proctree.Cmd) { c.Stderr = file },
		"writer":  func(c *proctree.Cmd) { c.Stderr = io.Discard },
		"pipe":    func(c *proctree.Cmd) { _, _ = c.StderrPipe() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			var talk []fixture.Step // for longer than the timeout
			for range 25 {
				talk = append(talk, fixture.PrintErr("."), fixture.Sleep(100*time.Millisecond))
			}
			cmd := command(fixture.Do(talk...), board.Mark("silent"), fixture.Hang())
			cmd.IdleTimeout, cmd.Grace = 2*time.Second, -1
			connect(cmd)
			start(t, cmd)
			idle, ok := errors.AsType[*proctree.IdleError](wait(t, cmd))
			if !ok || len(idle.Members) != 1 || idle.Members[0].Pid != cmd.Pid() || len(board.Marks("silent")) != 1 || !cmd.Result().Stopped {
				t.Errorf("got %v and %+v, silent: %v", cmd.Wait(), cmd.Result(), board.Marks("silent"))
			}
		})
	}
}

// warning has a driver's Open log a line.
type warning struct{ altered }

func (w warning) Open(cfg driver.Config) (driver.Backend, driver.Guarantees, error) {
	cfg.Logger.Warn("a guarantee is missing")
	return w.altered.Open(cfg)
}

// blockedLogger takes no line until its context ends.
type blockedLogger struct{ context.Context }

func (l blockedLogger) Debug(string, ...any) { <-l.Done() }
func (l blockedLogger) Info(string, ...any)  { <-l.Done() }
func (l blockedLogger) Warn(string, ...any)  { <-l.Done() }
func (l blockedLogger) Error(string, ...any) { <-l.Done() }

func TestABlockedLoggerHoldsUpNoStart(t *testing.T) {
	t.Parallel()
	cmd := command()
	cmd.Drivers, cmd.Logger = []proctree.Driver{warning{}}, blockedLogger{t.Context()}
	go func() { _ = cmd.Start() }()
	must(t, wait(t, cmd))
}
