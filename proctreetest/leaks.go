package proctreetest

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/engine/program"
	"github.com/goproctree/go-proctree/internal/private"
	"github.com/goproctree/go-proctree/proctree"
)

// exitTime is how long a process may take to exit by itself. Only a leak uses it up.
const exitTime = 2 * time.Second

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
	s, err := scopes.enter(t)
	if err != nil {
		t.Errorf("proctreetest: cannot look for leaks: %v", err)
		return
	}
	t.Cleanup(func() {
		t.Helper()
		if span := scopes.leave(s); span != nil {
			if leaks := endLeaks(span); leaks != "" {
				t.Errorf("the test %s", leaks)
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
func Main(m *testing.M) {
	var span *program.Span
	err := program.GuardTests()
	if err == nil {
		span, err = program.Open()
	}
	if err != nil {
		fmt.Printf("proctreetest: cannot look for leaks: %v\n", err)
		os.Exit(1)
	}
	code := m.Run()
	leaks := endLeaks(span)
	if leaks == "" {
		return
	}
	fmt.Printf("proctreetest: the package's tests %s\nTo learn which test did, call proctreetest.FailOnLeaks in each.\nFAIL\n", indent(leaks))
	status, err := private.Field[int](m, "exitCode") // which go test's own main reads by name too
	if err != nil {
		os.Exit(max(code, 1))
	}
	*status = max(code, 1)
}

// endLeaks closes span, and ends those of its members that do not exit soon. It returns the
// rest of a sentence about them, or "" if there were none.
func endLeaks(span *program.Span) string {
	defer span.Close()
	if within(exitTime, span.WaitEmpty) == nil {
		return ""
	}
	leaks, err := members(span)
	switch {
	case err != nil:
		return fmt.Sprintf("may have leaked processes, which cannot be listed: %v", err)
	case len(leaks) == 0 && within(stop.Grace, span.WaitEmpty) == nil: // the helpers of a program that has just exited
		return ""
	}
	report := "leaked:" + list(leaks)
	if within(stop.Grace, span.Terminate) == nil {
		return report
	}
	if err := within(stop.KillTime, span.Kill); err != nil {
		survivors, _ := members(span)
		report += "\nThese could not be killed:" + list(survivors)
	}
	return report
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
