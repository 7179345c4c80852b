package conformance

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree/driver"
)

var contractCases = []testCase{
	{"Declaration", testDeclaration},
	{"NeverStarted", func(t *testing.T, s suite) { expectUnstarted(s.open(t)) }},
	{"MissingProgram", failedStart(func(spec *driver.Spec, missing string) { spec.Path = missing })},
	{"MissingDirectory", failedStart(func(spec *driver.Spec, missing string) { spec.Dir = missing })},
	{"StartWithEndedContext", testStartWithEndedContext},
	{"ContextBoundsOnlyStart", testContextBoundsOnlyStart},
	{"SecondStart", testSecondStart},
	{"Spec", testSpec},
	{"NilEnvironment", testNilEnvironment},
	{"HoldsNoPipe", testHoldsNoPipe},
	{"Wait", testWait},
	{"TerminateNeverForces", testTerminateNeverForces},
	{"KillWithEndedContext", testKillWithEndedContext},
	{"NoHelper", testNoHelper},
}

func testDeclaration(t *testing.T, s suite) {
	if s.driver.Name() == "" {
		t.Error("the driver has no name")
	}
	if s.declared.Contained && !s.declared.Tracked {
		t.Error("the driver declares Contained without Tracked, which it implies")
	}
}

func expectUnstarted(tr *tree) {
	t := tr.t
	if _, err := tr.tryWait(patience); err == nil || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Wait without a root returned %v, want a prompt error", err)
	}
	if err := tr.call("Terminate", patience, tr.backend.Terminate); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Terminate without a root: %v", err)
	}
	tr.kill()
	tr.close()
}

func failedStart(spoil func(spec *driver.Spec, missing string)) func(*testing.T, suite) {
	return func(t *testing.T, s suite) {
		tr := s.open(t)
		spec := tr.spec(responder(tr.Board, "root"))
		spoil(spec, tr.path("missing.exe"))
		if _, err := tr.tryStart(t.Context(), spec); err == nil || errors.Is(err, driver.ErrUnavailable) {
			t.Fatalf("Start returned %v, want an error that does not pass the tree to the next driver", err)
		}
		expectUnstarted(tr)
	}
}

func testStartWithEndedContext(t *testing.T, s suite) {
	tr := s.open(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := tr.tryStart(ctx, tr.spec(responder(tr.Board, "root"))); !errors.Is(err, context.Canceled) {
		t.Fatalf("Start returned %v, want its context's error", err)
	}
	expectUnstarted(tr)
}

func testContextBoundsOnlyStart(t *testing.T, s suite) {
	tr := s.open(t)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := tr.tryStart(ctx, tr.spec(responder(tr.Board, "root")))
	cancel()
	must(t, err)
	expectAnswer(t, tr.Board, "root")
}

func testSecondStart(t *testing.T, s suite) {
	tr := s.open(t)
	tr.start(responder(tr.Board, "root"))
	if _, err := tr.tryStart(t.Context(), tr.spec(responder(tr.Board, "second"))); err == nil {
		t.Error("a second Start succeeded")
	}
	expectAnswer(t, tr.Board, "root")
	tr.kill()
}

func testSpec(t *testing.T, s suite) {
	const argv0, variable, text = "another name", "CONFORMANCE=a=b \"é\"", "from stdin"
	tr := s.open(t)
	spec := tr.spec(tr.Mark("root"), fixture.PrintArgv0(), fixture.PrintDir(), fixture.Cat(), fixture.PrintEnv())
	stdin, input := pipe(t)
	spec.Args[0], spec.Dir, spec.Files[0] = argv0, tr.Dir, stdin
	// The spare capacity catches a backend that appends to the caller's slice.
	env := append(os.Environ(), variable, "SPARE=")
	spec.Env = env[:len(env)-1]
	wantEnv, wantArgs, wantLen := slices.Clone(env), slices.Clone(spec.Args), len(spec.Env)

	stdout := tr.startPiped(spec)
	if !slices.Equal(env, wantEnv) || len(spec.Env) != wantLen || !slices.Equal(spec.Args, wantArgs) {
		t.Error("Start changed its Spec")
	}
	_, err := input.WriteString(text + "\n")
	must(t, errors.Join(err, input.Close()))

	lines := strings.Split(readAll(t, stdout), "\n")
	if len(lines) < 4 || lines[0] != argv0 || !sameFile(lines[1], tr.Dir) || lines[2] != text {
		t.Errorf("the root saw %q, want argv[0], directory and input %q", lines[:min(3, len(lines))], []string{argv0, tr.Dir, text})
	}
	if !slices.Contains(lines, variable) {
		t.Errorf("the root's environment lacks %s", variable)
	}
	if root := tr.await("root"); root.Pid != tr.pid {
		t.Errorf("Start returned %d, but the root is %d", tr.pid, root.Pid)
	}
	tr.expectExit(driver.Exit{})
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func testNilEnvironment(t *testing.T, s suite) {
	tr := s.open(t)
	spec := tr.spec(fixture.PrintEnv())
	spec.Env = nil
	// The backend and the system may each add a variable, but not this one.
	if strings.Contains("\n"+strings.ToUpper(readAll(t, tr.startPiped(spec))), "\nPATH=") {
		t.Error("with a nil Env the root inherited the host's PATH")
	}
	tr.expectExit(driver.Exit{})
}

func testHoldsNoPipe(t *testing.T, s suite) {
	tr := s.open(t)
	readAll(t, tr.startPiped(tr.spec(fixture.Close(1), responder(tr.Board, "root"))))
	expectAnswer(t, tr.Board, "root")
}

func testWait(t *testing.T, s suite) {
	tr := s.open(t)
	tr.start(fixture.Spawn(fixture.Plain, responder(tr.Board, "child")), tr.After("exit"), fixture.Exit(3))
	tr.await("child")
	if _, err := tr.tryWait(moment); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Wait for a running root returned %v, want its context's error", err)
	}
	tr.post("exit")
	want := driver.Exit{Code: 3}
	tr.expectExit(want)
	expectAnswer(t, tr.Board, "child")
	tr.kill()
	tr.expectExit(want)
	tr.close()
	tr.expectExit(want)
}

func testTerminateNeverForces(t *testing.T, s suite) {
	tr := s.open(t)
	tr.start(fixture.OnStop(tr.Mark("asked")), responder(tr.Board, "root"))
	tr.await("root")
	if tr.declared.Graceful {
		tr.expectExpiry("Terminate", moment, tr.backend.Terminate)
	} else if err := tr.call("Terminate", moment, tr.backend.Terminate); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Terminate returned %v without Graceful, want errors.ErrUnsupported", err)
	}
	expectAnswer(t, tr.Board, "root")
	tr.kill()
	if exit, err := tr.tryWait(patience); err != nil || exit.Success() {
		t.Errorf("Wait for a killed root = %v, %v; want a failure", exit, err)
	}
}

func testKillWithEndedContext(t *testing.T, s suite) {
	tr := s.open(t)
	tr.grow(fixture.ShapeNumber(2))
	if err := tr.call("Kill", 0, tr.backend.Kill); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Kill returned %v, want nil or its context's error", err)
	}
	expectEventuallyGone(t, tr.Board)
}

func testNoHelper(t *testing.T, s suite) {
	inOwnHost(t, nil, func() {
		before := childrenOfThisProcess(t)
		tr := s.openWith(t, driver.Config{NoHelper: true})
		root := tr.grow(fixture.ShapeNumber(1))
		children := slices.DeleteFunc(childrenOfThisProcess(t), func(p witness.Process) bool { return slices.Contains(before, p) })
		if len(children) != 1 || children[0].Pid != root.Pid {
			t.Errorf("with NoHelper the host gained the children %v, want only the root, %d", children, root.Pid)
		}
		tr.kill()
	})
}

func childrenOfThisProcess(t *testing.T) []witness.Process {
	t.Helper()
	children, err := witness.Watch(os.Getpid()).Children()
	must(t, err)
	return children
}

const onWindows = runtime.GOOS == "windows"
