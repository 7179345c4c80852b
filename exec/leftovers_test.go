package exec_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/iotest"
	"time"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

// leave is the step that leaves a leftover, and goes on when that is up.
func leave(b fixture.Board, how fixture.How) fixture.Step {
	return fixture.Do(fixture.Spawn(how, b.Mark("leftover"), fixture.Hang()), b.After("leftover"))
}

func TestLeftoversAreKilledUntilWaitAndNoLonger(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		for _, waited := range []bool{false, true} {
			b := fixture.NewBoard(t)
			ctx, cancel := context.WithCancel(t.Context())
			cmd := exec.CommandContext(ctx, fixture.Path(), fixture.Args(leave(b, fixture.NoStdio))...)
			cmd.Options = opts
			must(t, cmd.Start())
			leftover := b.Await(t, "leftover")
			if exec.AwaitExit(cmd); !waited {
				must(t, cmd.Process.Kill())
				witness.Gone(t, leftover)
			}
			must(t, cmd.Wait())
			cancel()
			if err := cmd.Process.Kill(); !errors.Is(err, os.ErrProcessDone) || leftover.Alive() != waited {
				t.Errorf("after Wait, Kill gave %v, with the leftover alive: %v", err, leftover.Alive())
			}
		}
	})
}

func TestTheContextEndsTheWaitForALeftover(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		b := fixture.NewBoard(t)
		ctx, cancel := context.WithCancel(t.Context())
		cmd := exec.CommandContext(ctx, fixture.Path(), fixture.Args(leave(b, fixture.Plain))...)
		cmd.Options, cmd.Stdout = opts, io.Discard
		must(t, cmd.Start())
		exec.AwaitExit(cmd)
		time.AfterFunc(100*time.Millisecond, cancel)
		if err := cmd.Wait(); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		b.Gone(t)
	})
}

func TestWaitDelayEndsOnlyWhoeverHoldsTheOutput(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		for _, opts.KeepLeftovers = range []bool{false, true} {
			b := fixture.NewBoard(t)
			cmd := command(fixture.Spawn(fixture.NoStdio, b.Mark("quiet"), fixture.Hang()), b.After("quiet"), leave(b, fixture.Plain), fixture.Print("bye"))
			cmd.Options, cmd.WaitDelay = opts, 100*time.Millisecond
			if out, err := cmd.Output(); string(out) != "bye" || err != exec.ErrWaitDelay { //nolint:errorlint // it must be bare
				t.Errorf("got %q, %v", out, err)
			}
			holder, quiet := b.Await(t, "leftover").Alive(), b.Await(t, "quiet").Alive()
			if holder != opts.KeepLeftovers || quiet != (opts.KeepLeftovers || runtime.GOOS == "linux") { // only Linux tells them apart
				t.Errorf("KeepLeftovers %v: alive are the holder %v, and the other %v", opts.KeepLeftovers, holder, quiet)
			}
		}
	})
}

type slowWriter struct{ taken int }

func (w *slowWriter) Write(p []byte) (int, error) {
	time.Sleep(300 * time.Millisecond)
	w.taken += len(p)
	return len(p), nil
}

func TestSlowCopyingIsNoErrWaitDelay(t *testing.T) {
	t.Parallel()
	const size = 100_000
	var all together
	defer all.Wait()
	for name, opts := range map[string]proctree.Options{"default": {}, "kept": {KeepLeftovers: true}, "settled": {Settle: -1}, "both": {KeepLeftovers: true, Settle: -1}} {
		all.run(t, name, func(t *testing.T) {
			var out slowWriter
			cmd := command(leave(fixture.NewBoard(t), fixture.NoStdio), fixture.Flood(1, size))
			cmd.Options, cmd.Stdout, cmd.WaitDelay = opts, &out, 100*time.Millisecond
			if err := cmd.Run(); err != nil || out.taken != size {
				t.Errorf("got %d bytes and %v", out.taken, err)
			}
		})
	}
}

func TestAfterAnOwnCancelTheMembersGetTheGraceAndNoRequest(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		for _, opts.Settle = range []time.Duration{0, -1} {
			b := fixture.NewBoard(t)
			ctx, cancel := context.WithCancel(t.Context())
			worker := fixture.Spawn(fixture.NoStdio, fixture.OnStop(b.Mark("asked")), b.Mark("worker"), fixture.Hang())
			cmd := exec.CommandContext(ctx, fixture.Path(), fixture.Args(worker, b.After("cancelled"))...)
			cmd.Options, cmd.Cancel = opts, func() error { return b.Post("cancelled") }
			cmd.Options.Grace = 500 * time.Millisecond
			must(t, cmd.Start())
			b.Await(t, "worker")
			began := time.Now()
			cancel()
			if err := cmd.Wait(); err == nil || time.Since(began) < cmd.Options.Grace || len(b.Marks("asked")) > 0 {
				t.Errorf("got %v after %v, with requests %v", err, time.Since(began), b.Marks("asked"))
			}
			b.Gone(t)
		}
	})
}

func TestSettlingLosesNoOutputInSilence(t *testing.T) {
	t.Parallel()
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	must(t, err)
	t.Cleanup(func() { file.Close() })
	var unsure error // only Linux shows who holds a file
	if runtime.GOOS != "linux" {
		unsure = exec.ErrWaitDelay
	}
	for name, c := range map[string]struct {
		stdout io.Writer
		how    fixture.How
		want   error
	}{
		"writer held":  {io.Discard, fixture.Plain, exec.ErrWaitDelay},
		"file held":    {file, fixture.Plain, exec.ErrWaitDelay},
		"writer freed": {io.Discard, fixture.NoStdio, nil},
		"file freed":   {file, fixture.NoStdio, unsure},
		"no output":    {nil, fixture.Plain, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			board := fixture.NewBoard(t)
			cmd := command(leave(board, c.how))
			cmd.Stdout, cmd.Options.Settle = c.stdout, 200*time.Millisecond
			if err := cmd.Run(); err != c.want { //nolint:errorlint // it must be bare
				t.Errorf("got %v, want %v", err, c.want)
			}
			board.Gone(t)
		})
	}
}

func TestOptionsThatNeedTheTreesEndStopLeftovers(t *testing.T) {
	t.Parallel()
	var all together
	defer all.Wait()
	for name, opts := range map[string]proctree.Options{
		"IdleTimeout": {IdleTimeout: time.Hour},
		"Limits":      {Limits: proctree.Limits{Processes: 100}, SampledLimits: true},
		"Cleanup":     {Cleanup: []proctree.Cleanup{{Args: fixture.Argv()}}},
	} {
		all.run(t, name, func(t *testing.T) {
			b := fixture.NewBoard(t)
			cmd := command(leave(b, fixture.NoStdio))
			cmd.Options = opts
			must(t, cmd.Run())
			b.Gone(t)
		})
	}
}

func TestAKillAfterTheRootsExitCutsNoOutputInSilence(t *testing.T) {
	t.Parallel()
	cmd := command(leave(fixture.NewBoard(t), fixture.Plain))
	cmd.Stdout = io.Discard
	must(t, cmd.Start())
	_, err := cmd.Tree().WaitRoot(t.Context())
	must(t, errors.Join(err, cmd.Process.Kill()))
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		t.Errorf("got %v", err)
	}
}

func TestWaitDelayGivesAWriterItsTime(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Spawn(fixture.Plain, fixture.Sleep(200*time.Millisecond), fixture.Print("late")))
	cmd.WaitDelay, cmd.Options.Settle = time.Hour, -1
	if out, err := cmd.Output(); string(out) != "late" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestASettlingTreesPipeEndsWithoutWait(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Spawn(fixture.Plain, fixture.Hang()), fixture.Print("bye"))
	cmd.Options.Settle = -1
	pipe, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	out, err := io.ReadAll(pipe.(*os.File))
	if waitErr := cmd.Wait(); string(out) != "bye" || err != nil || !errors.Is(waitErr, exec.ErrWaitDelay) {
		t.Errorf("got %q, %v, and then %v", out, err, waitErr)
	}
}

func TestAKillThatRacesWithWaitTellsTheTruth(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		for round := range 5 {
			b := fixture.NewBoard(t)
			cmd := command(leave(b, fixture.NoStdio))
			cmd.Options = opts
			must(t, cmd.Start())
			exec.AwaitExit(cmd)
			waited := make(chan error)
			go func() { waited <- cmd.Wait() }()
			time.Sleep(time.Duration(round) * 200 * time.Microsecond)
			if err := cmd.Process.Kill(); b.Await(t, "leftover").Alive() != errors.Is(err, os.ErrProcessDone) {
				t.Errorf("Kill gave %v, with the leftover alive: %v", err, b.Await(t, "leftover").Alive())
			}
			must(t, <-waited)
		}
	})
}

// Under IdleTimeout the output reaches a pipe of the caller's through one of ours.
func TestAWatchedPipeIsWholeAndEnds(t *testing.T) {
	t.Parallel()
	cmd := command(fixture.Print("all"))
	cmd.Options.IdleTimeout = time.Hour
	pipe, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	<-cmd.Tree().Done()
	out, err := io.ReadAll(pipe)
	if waitErr := cmd.Wait(); string(out) != "all" || err != nil || waitErr != nil {
		t.Errorf("got %q, %v, and then %v", out, err, waitErr)
	}
}

func TestOutputThatNobodyWantsIsNotCutShort(t *testing.T) {
	t.Parallel()
	b := fixture.NewBoard(t)
	cmd := command(leave(b, fixture.Plain))
	cmd.Options = proctree.Options{IdleTimeout: time.Hour, Settle: -1}
	must(t, cmd.Run())
	b.Gone(t)
}

func TestAWatchedCommandKeepsItsErrors(t *testing.T) {
	t.Parallel()
	failure := fmt.Errorf("cut off: %w", io.EOF)
	reader, writer := io.Pipe()
	must(t, reader.CloseWithError(failure))
	for name, connect := range map[string]func(*exec.Cmd){
		"Stdin":  func(c *exec.Cmd) { c.Stdin = iotest.ErrReader(failure) },
		"Stdout": func(c *exec.Cmd) { c.Stdout = writer },
	} {
		cmd := command(fixture.Drain(), fixture.Print("out"))
		cmd.Options.IdleTimeout = time.Hour
		connect(cmd)
		if err := cmd.Run(); err != failure { //nolint:errorlint // it must be bare
			t.Errorf("%s: got %v", name, err)
		}
	}
}
