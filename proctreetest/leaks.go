package proctreetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/engine/program"
	"github.com/goproctree/go-proctree/internal/private"
	"github.com/goproctree/go-proctree/proctree"
)

const (
	// exitTime is how long a process may take to exit by itself. Only a leak uses it up.
	exitTime = 2 * time.Second

	// programVariable names the program whose Main looks for this one's leaks.
	programVariable = "PROCTREE_TEST_MAIN"
)

// FailOnLeaks fails t if a process that it starts from now on, in any way, is still
// alive two seconds after its clean-ups. It names each such process and ends it. Make
// the call the test's first line, so that it runs after the other clean-ups.
//
// The user's own programs, such as a browser, are no leaks, nor is one that a tree has
// named in Keep. A process that was released or detached is one.
//
// Nothing tells the processes of parallel tests apart. So those are left to the nearest
// test above that has called FailOnLeaks and is not parallel. If there is none, they are
// looked for when all tests are over, and fail the package and no test.
//
// While t runs, this process bears marks for its children to inherit, as under
// [proctree.NoOrphans], and with the same limits outside Linux. Only [Main] clears up
// after a test that times out.
func FailOnLeaks(t testing.TB) {
	t.Helper()
	if outer := testOf(t).outsideBubble(); outer != nil { // on whose clock a process cannot be awaited
		if proctable.OS == "darwin" { // where the goroutines that follow forks would keep the bubble from ending
			t.Errorf("proctreetest: on macOS, call FailOnLeaks before synctest.Test, and not inside it")
			return
		}
		t = outer
	}
	s, err := scopes.enter(t)
	if err != nil {
		t.Errorf("proctreetest: cannot look for leaks: %v", err)
		return
	}
	t.Cleanup(func() {
		t.Helper()
		if span := scopes.leave(s); span != nil {
			if report, _ := endLeaks(span); report != "" {
				t.Errorf("the test %s", report)
			}
		}
	})
}

// Main runs m's tests, and fails the package if they leave a process behind, as
// [FailOnLeaks] does for a test. As under [proctree.NoOrphans], all that they start
// also ends after a timeout, a panic or Ctrl-C.
//
// Main returns, and the tests' status is given once TestMain does. What TestMain has
// started before is left alone. For that to end after a timeout too, call NoOrphans first.
//
// In a copy of the test's program to which a test hands down its environment, Main only
// runs the tests. What that copy starts is the first one's to look for.
func Main(m *testing.M) {
	code := Checked{m}.Run()
	status, err := private.Field[int](m, "exitCode") // which go test's own main reads by name too
	if err != nil {
		os.Exit(code)
	}
	*status = code
}

// Checked is [Main] for a function that runs the tests itself, such as goleak.VerifyTestMain or
// testscript.Main. Give it a Checked in the place of m.
type Checked struct{ M *testing.M }

// Run runs the tests, looks for leaks, and returns the exit code.
func (c Checked) Run() int {
	self, _ := os.Executable() // without it, no copy can be started
	if self != "" && os.Getenv(programVariable) == self {
		return c.M.Run()
	}
	defer os.Unsetenv(programVariable)
	var span *program.Span
	err := errors.Join(os.Setenv(programVariable, self), program.GuardTests())
	if err == nil {
		span, err = program.Open()
	}
	if err != nil {
		fmt.Printf("proctreetest: cannot look for leaks: %v\n", err)
		return 1
	}
	code := c.M.Run()
	if report, _ := endLeaks(span); report != "" {
		fmt.Printf("proctreetest: the package's tests %s\nTo learn which test did, call proctreetest.FailOnLeaks in each.\nFAIL\n", indent(report))
		return max(code, 1)
	}
	return code
}

// endLeaks closes span, and ends those of its members that do not exit soon. It returns them, and
// the rest of a sentence about them, which is "" if all is well.
func endLeaks(span *program.Span) (report string, leaks []proctree.Process) {
	defer span.Close()
	if within(exitTime, span.WaitEmpty) == nil {
		return "", nil
	}
	leaks, err := members(span)
	switch {
	case err != nil:
		return fmt.Sprintf("may have leaked processes, which cannot be listed: %v", err), nil
	case len(leaks) == 0: // the last has just exited, or left only its helpers
		return "", nil
	}
	report = "leaked:" + list(leaks)
	if within(stop.Grace, span.Terminate) != nil && within(stop.KillTime, span.Kill) != nil {
		survivors, _ := members(span)
		report += "\nThese could not be killed:" + list(survivors)
	}
	return report, leaks
}

func within(limit time.Duration, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return step(ctx)
}

func members(span *program.Span) (all []proctree.Process, err error) {
	pids, err := span.Members()
	for _, p := range engine.Describe(pids) {
		all = append(all, proctree.Process(p))
	}
	return all, err
}
