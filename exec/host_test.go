package exec_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree"
)

const boardVariable = "EXEC_TEST_BOARD"

// A host is the test binary, run again to play a scene of one test.
type host struct {
	*osexec.Cmd
	fixture.Board
	helpers []witness.Process
}

// startHost returns when a host has played scene, and waits to be ended. In that host it
// does not return, so a test must do nothing before it that is not to be done twice.
func startHost(t *testing.T, scene func(fixture.Board), start ...func(*osexec.Cmd) error) *host {
	t.Helper()
	if b := (fixture.Board{Dir: os.Getenv(boardVariable)}); b.Dir != "" {
		scene(b)
		must(t, b.Post("played"))
		b.Await(t, "exit")
		syscall.Exit(0)
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	h := &host{Cmd: osexec.Command(fixture.Path(), "-test.run="+pattern, "-test.timeout=55s"), Board: fixture.NewBoard(t)}
	h.Env, h.Stdout, h.Stderr = append(os.Environ(), boardVariable+"="+h.Board.Dir), os.Stderr, os.Stderr
	must(t, append(start, (*osexec.Cmd).Start)[0](h.Cmd))
	t.Cleanup(func() { _, _ = h.Process.Kill(), h.Cmd.Wait() })

	children, err := h.Await(t, "played").Children()
	must(t, err)
	h.helpers = slices.DeleteFunc(children, func(p witness.Process) bool { return !strings.HasPrefix(p.Name, "proctree-") })
	return h
}

// ended returns once the host and its helpers are gone, and so can harm nothing more.
func (h *host) ended(t *testing.T) {
	t.Helper()
	_ = h.Cmd.Wait() // the caller has chosen its end
	witness.AwaitGone(t, h.helpers...)
}

func (h *host) exit(t *testing.T) {
	t.Helper()
	must(t, h.Post("exit"))
	h.ended(t)
}

func (h *host) kill(t *testing.T) {
	t.Helper()
	must(t, h.Process.Kill())
	h.ended(t)
}

func (h *host) awaitNothingLeft(t *testing.T) {
	t.Helper()
	witness.Eventually(t, "the tree to end", func() bool {
		living, err := h.Living()
		return err == nil && len(living) == 0
	})
}

// eachGuardedDriver is eachDriver for those that claim DiesWithHost.
func eachGuardedDriver(t *testing.T, test func(t *testing.T, opts proctree.Options)) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		if runtime.GOOS != "windows" || opts.Drivers[0].Name() != "polling" {
			test(t, opts)
		}
	})
}

// eachShape runs test on the default backend, for each shape that it should end.
func eachShape(t *testing.T, test func(t *testing.T, shape fixture.Shape)) {
	t.Parallel()
	var all together
	defer all.Wait()
	for _, shape := range fixture.Shapes() {
		if shape.Needs != fixture.Contained || runtime.GOOS == "linux" || runtime.GOOS == "windows" {
			all.run(t, fmt.Sprint(shape.Number), func(t *testing.T) { test(t, shape) })
		}
	}
}

// grow starts a shape once Start has returned, when even a busy host has stamped it.
func grow(ctx context.Context, t *testing.T, b fixture.Board, shape fixture.Shape, last ...fixture.Step) *exec.Cmd {
	cmd := exec.CommandContext(ctx, fixture.Path(), fixture.Args(b.After("started"), fixture.Do(shape.Steps(b)...), fixture.Do(last...))...)
	cmd.Stdout, cmd.Options.Grace = io.Discard, time.Second
	must(t, cmd.Start())
	must(t, b.Post("started"))
	b.Await(t, fixture.MarkRoot)
	return cmd
}

func TestATimeoutClearsTheShapes(t *testing.T) {
	eachShape(t, func(t *testing.T, shape fixture.Shape) {
		b := fixture.NewBoard(t)
		ctx, cancel := context.WithCancel(t.Context())
		cmd := grow(ctx, t, b, shape)
		if shape.RootExits {
			witness.AwaitGone(t, b.Await(t, fixture.MarkRoot))
		}
		cancel()
		if err := cmd.Wait(); err == nil {
			t.Error("Wait succeeded")
		}
		b.Gone(t)
	})
}

func TestAKilledHostClearsTheShapes(t *testing.T) {
	eachShape(t, func(t *testing.T, shape fixture.Shape) {
		h := startHost(t, func(b fixture.Board) {
			if shape.Number == 3 { // its leftover holds no output, so the root's exit would let it go
				grow(t.Context(), t, b, shape, fixture.Hang())
				return
			}
			go grow(t.Context(), t, b, shape).Wait() //nolint:errcheck // it does not return
			if shape.RootExits {
				witness.AwaitGone(t, b.Await(t, fixture.MarkRoot))
			}
		})
		h.kill(t)
		h.awaitNothingLeft(t)
	})
}

func TestTheHostsDeathEndsTheTree(t *testing.T) {
	eachGuardedDriver(t, func(t *testing.T, opts proctree.Options) {
		h := startHost(t, func(b fixture.Board) {
			cmd := exec.Command(fixture.Path(), family(b)...)
			cmd.Options = opts
			cmd.Options.Grace = time.Second
			must(t, cmd.Start())
			b.Await(t, "root")
			b.Await(t, "daemon")
		})
		h.kill(t)
		h.awaitNothingLeft(t)
	})
}

func TestLeftoversOutliveTheHost(t *testing.T) {
	eachGuardedDriver(t, func(t *testing.T, opts proctree.Options) {
		var all together
		defer all.Wait()
		for name, run := range map[string]func(*exec.Cmd) error{
			"Run":    (*exec.Cmd).Run,
			"Output": func(cmd *exec.Cmd) error { _, err := cmd.Output(); return err },
			"Process.Wait": func(cmd *exec.Cmd) error {
				must(t, cmd.Start())
				_, err := cmd.Process.Wait()
				return err
			},
			"no Wait": func(cmd *exec.Cmd) error {
				cmd.Stdout = io.Discard
				must(t, cmd.Start())
				witness.Eventually(t, "the host to see the exit", func() bool { return exec.Outlives(cmd) })
				return nil
			},
		} {
			all.run(t, name, func(t *testing.T) {
				h := startHost(t, func(b fixture.Board) {
					cmd := command(leave(b, fixture.NoStdio))
					cmd.Options = opts
					must(t, run(cmd))
				})
				leftover := h.Await(t, "leftover")
				h.exit(t)
				witness.Alive(t, leftover)
				if got, want := witness.Cgroup(leftover.Pid), witness.Cgroup(os.Getpid()); got != want {
					t.Errorf("the leftover is in the cgroup %s, want %s", got, want)
				}
			})
		}
	})
}

func TestALeftoverThatIsBeingReadEndsWithTheHost(t *testing.T) {
	eachGuardedDriver(t, func(t *testing.T, opts proctree.Options) {
		h := startHost(t, func(b fixture.Board) {
			cmd := command(leave(b, fixture.Plain))
			cmd.Options = opts
			_, err := cmd.StdoutPipe()
			must(t, errors.Join(err, cmd.Start()))
			exec.AwaitExit(cmd)
		})
		h.kill(t)
		h.awaitNothingLeft(t)
	})
}

func TestDetaching(t *testing.T) {
	eachGuardedDriver(t, func(t *testing.T, opts proctree.Options) {
		var all together
		defer all.Wait()
		for name, c := range map[string]struct {
			ctx      context.Context
			change   func(*exec.Cmd)
			outlives bool
		}{
			"bare":                   {context.Background(), func(*exec.Cmd) {}, true},
			"the host's own output":  {context.Background(), func(cmd *exec.Cmd) { cmd.Stdout = os.Stdout }, true},
			"a context that can end": {t.Context(), func(*exec.Cmd) {}, false},
			"a writer":               {context.Background(), func(cmd *exec.Cmd) { cmd.Stderr = io.Discard }, false},
			"a pipe":                 {context.Background(), func(cmd *exec.Cmd) { _, _ = cmd.StdinPipe() }, false},
			"DiesWithHost":           {context.Background(), func(cmd *exec.Cmd) { cmd.Options.Require.DiesWithHost = true }, false},
		} {
			all.run(t, name, func(t *testing.T) {
				h := startHost(t, func(b fixture.Board) {
					cmd := exec.CommandContext(c.ctx, fixture.Path(), fixture.Args(b.Mark("root"), fixture.Hang())...)
					cmd.Options, cmd.SysProcAttr = opts, detaching()
					c.change(cmd)
					must(t, cmd.Start())
					b.Await(t, "root")
				}, intoPipe(t))
				if h.kill(t); c.outlives {
					witness.Alive(t, h.Await(t, "root"))
				} else {
					h.awaitNothingLeft(t)
				}
			})
		}
	})
}

// intoPipe starts a host whose output is a pipe, and no terminal.
func intoPipe(t *testing.T) func(*osexec.Cmd) error {
	return func(cmd *osexec.Cmd) error {
		r, w, err := os.Pipe()
		must(t, err)
		defer w.Close()
		go func() {
			defer r.Close()
			_, _ = io.Copy(os.Stderr, r)
		}()
		cmd.Stdout = w
		return cmd.Start()
	}
}

func TestADetachedTreeCanStillBeKilled(t *testing.T) {
	eachDriver(t, func(t *testing.T, opts proctree.Options) {
		b := fixture.NewBoard(t)
		cmd := exec.Command(fixture.Path(), family(b)...)
		cmd.Options, cmd.SysProcAttr = opts, detaching()
		must(t, cmd.Start())
		b.Await(t, "daemon")
		must(t, cmd.Process.Kill())
		b.Gone(t)
		_ = cmd.Wait() // it was killed
	})
}

func TestAnIdleHostHasNoGoroutineOfOurs(t *testing.T) {
	t.Parallel()
	if !testenv.InOwnProcess(t) {
		return
	}
	before := runtime.NumGoroutine()
	for range 3 {
		must(t, command().Run())
	}
	must(t, command().Start()) // and is never waited for
	witness.Eventually(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() <= before })
}
