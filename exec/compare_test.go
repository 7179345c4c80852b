package exec_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	osexec "os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

// Every name of os/exec's Cmd and of os.Process is here, with the same type.
func TestSameFieldsAndMethods(t *testing.T) {
	for theirs, ours := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[*osexec.Cmd](): reflect.TypeFor[*exec.Cmd](),
		reflect.TypeFor[*os.Process](): reflect.TypeFor[*exec.Process](),
	} {
		for want := range theirs.Elem().Fields() {
			got, ok := ours.Elem().FieldByName(want.Name)
			if want.IsExported() && (!ok || got.Type != want.Type && want.Name != "Process") {
				t.Errorf("%v lacks the field %s %v", ours, want.Name, want.Type)
			}
		}
		for want := range theirs.Methods() {
			got := reflect.Zero(ours).MethodByName(want.Name)
			if !got.IsValid() || got.Type() != reflect.Zero(theirs).Method(want.Index).Type() {
				t.Errorf("%v lacks the method %s %v", ours, want.Name, want.Type)
			}
		}
	}
}

// A subject is a Cmd of either package.
type subject struct {
	methods interface {
		Start() error
		Wait() error
		Run() error
		Output() ([]byte, error)
		CombinedOutput() ([]byte, error)
		StdoutPipe() (io.ReadCloser, error)
		Environ() []string
		String() string
	}
	path, dir      *string
	env            *[]string
	stdin          *io.Reader
	stdout, stderr *io.Writer
	state          **os.ProcessState
	attr           **syscall.SysProcAttr
	cancel         *func() error
	waitDelay      *time.Duration
	pid            func() int
	kill, release  func() error
	signal         func(os.Signal) error
}

type maker func(ctx context.Context, name string, arg ...string) subject

func ours(ctx context.Context, name string, arg ...string) subject {
	c := exec.CommandContext(ctx, name, arg...)
	return subject{
		c, &c.Path, &c.Dir, &c.Env, &c.Stdin, &c.Stdout, &c.Stderr, &c.ProcessState, &c.SysProcAttr, &c.Cancel, &c.WaitDelay,
		func() int { return c.Process.Pid }, func() error { return c.Process.Kill() }, func() error { return c.Process.Release() },
		func(sig os.Signal) error { return c.Process.Signal(sig) },
	}
}

func theirs(ctx context.Context, name string, arg ...string) subject {
	c := osexec.CommandContext(ctx, name, arg...)
	return subject{
		c, &c.Path, &c.Dir, &c.Env, &c.Stdin, &c.Stdout, &c.Stderr, &c.ProcessState, &c.SysProcAttr, &c.Cancel, &c.WaitDelay,
		func() int { return c.Process.Pid }, func() error { return c.Process.Kill() }, func() error { return c.Process.Release() },
		func(sig os.Signal) error { return c.Process.Signal(sig) },
	}
}

func TestSameOutcomesAsOSExec(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "plain"), []byte("text"), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "garbage.exe"), []byte("text"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "script"), []byte("#!/bin/sh\necho $0\n"), 0o755))
	cases := 300
	if runtime.GOOS == "windows" {
		cases = 50
	}
	for seed := range uint64(cases) {
		if got, want := play(ours, seed, dir), play(theirs, seed, dir); got != want {
			t.Errorf("seed %d:\n got %.2000s\nwant %.2000s", seed, got, want)
		}
	}
}

// play runs the case that seed chooses, and returns all that a caller can see.
func play(command maker, seed uint64, dir string) string {
	random := rand.New(rand.NewPCG(seed, 0))
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if random.IntN(20) == 0 {
		cancel()
	}
	steps := []fixture.Step{
		pick(random, fixture.Print("out"), fixture.Cat(), fixture.PrintDir(), fixture.PrintArgv0(), fixture.Note("a\x00b")),
		pick(random, fixture.Do(), fixture.PrintErr("err"), fixture.Flood(2, 70_000)),
		pick(random, append(fatalSteps(), fixture.Exit(0), fixture.Exit(0), fixture.Exit(3))...),
	}
	name := mostly(random, fixture.Path(), "", "no-such-program", dir, "./script", "script",
		filepath.Join(dir, "none"), filepath.Join(dir, "plain"), filepath.Join(dir, "garbage.exe"))
	if runtime.GOOS == "windows" && strings.Contains(name, "garbage") {
		name = "no-such-program" // Wine would hand the file to Unix
	}
	c := command(ctx, name, fixture.Args(steps...)...)
	*c.dir = pick(random, "", "", dir, dir, mostly(random, "..", filepath.Join(dir, "none"), filepath.Join(dir, "plain")))
	*c.env = mostly(random, nil, append(os.Environ(), "A=1", "A=2"), []string{"A=\x00"})
	*c.stdin = pick[io.Reader](random, nil, strings.NewReader("in"), iotest.ErrReader(io.ErrNoProgress))
	var stdout, stderr bytes.Buffer
	*c.stdout = mostly[io.Writer](random, nil, &stdout)
	*c.stderr = mostly[io.Writer](random, nil, &stderr, *c.stdout)

	var seen strings.Builder
	see := func(out []byte, err error) {
		fmt.Fprintf(&seen, "%q, %s %v;\n", out, errorKind(err), err)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			fmt.Fprintf(&seen, "stderr %d %q;\n", len(exit.Stderr), strings.ReplaceAll(string(exit.Stderr), "x", ""))
		}
	}
	switch m := c.methods; random.IntN(5) {
	case 0:
		see(m.Output())
	case 1:
		see(m.CombinedOutput())
	case 2:
		see(nil, m.Wait())
		see(nil, m.Run())
	default:
		pipe, err := m.StdoutPipe()
		see(fmt.Appendf(nil, "%T", pipe), err)
		if see(nil, m.Start()); err == nil {
			see(io.ReadAll(pipe))
		}
		see(nil, m.Wait())
	}
	see(nil, c.methods.Wait())
	see(nil, c.methods.Run())
	if state := *c.state; state != nil {
		fmt.Fprintln(&seen, state, state.Exited(), state.Success(), state.Sys(), reflect.TypeOf(state.SysUsage()), state.Pid() > 0)
	}
	fmt.Fprintln(&seen, (*c.state).ExitCode(), *c.path, c.methods, stdout.Len(), stderr.Len(), c.methods.Environ())
	return seen.String()
}

// errorKind lists the types that callers look for in err.
func errorKind(err error) string {
	return fmt.Sprintf("%T/%T", err, errors.Unwrap(err))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func mostly[T any](random *rand.Rand, usual T, rare ...T) T {
	if random.IntN(4) > 0 {
		return usual
	}
	return pick(random, rare...)
}

func fatalSteps() []fixture.Step {
	if runtime.GOOS == "windows" {
		return []fixture.Step{fixture.Exit(-1073741510)} // STATUS_CONTROL_C_EXIT
	}
	return []fixture.Step{fixture.Raise(syscall.SIGKILL)}
}
