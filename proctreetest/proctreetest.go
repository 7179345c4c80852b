// Package proctreetest sees to it that no Go test leaves a process behind, or hangs on
// one without saying which.
//
// [FailOnLeaks] and [Main] find the leaks of a test and of a package, whatever started
// them. [Command] makes a process tree that belongs to a test.
package proctreetest

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/internal/printable"
	"github.com/goproctree/go-proctree/internal/stream"
	"github.com/goproctree/go-proctree/proctree"
)

// longestMargin is the most time that is set aside before a test's deadline.
const longestMargin = 5 * time.Second

// Command is [proctree.Command] for a tree that belongs to t. The caller may
// change its fields, and starts it as usual.
//
//   - When t ends, a tree that is still running is stopped. That is no failure.
//     A process that has to be killed after the grace is logged.
//   - If the root fails by itself, t fails. So it does if the root, when stopped,
//     crashes or gives a status other than 0, 1 and the request's own. A test that
//     has had the exit from Wait, WaitRoot, Result, Run or Output judges it itself.
//   - If a process outlasts a root that exited by itself, t fails and names it,
//     unless KeepLeftovers or HoldLeftovers is set. So it does for a process that
//     cannot be killed.
//   - Shortly before t's deadline, t fails and lists the members of a tree that
//     is still running, and the tree is stopped, so that a blocked Wait returns.
//   - Stdout and Stderr go to t's log, line by line, under the place of this
//     call. Output, StdoutPipe and the like take a stream from the log.
func Command(t testing.TB, name string, arg ...string) *proctree.Cmd {
	t.Helper()
	ctx, cancel := context.WithCancelCause(context.Background())
	cmd := proctree.CommandContext(ctx, name, arg...)
	label := printable.Escape(filepath.Base(name))
	_, file, line, _ := runtime.Caller(1)
	heading := fmt.Sprintf("%s:%d: %s", filepath.Base(file), line, label) // as t.Log would write it, were it called there
	stdout, stderr := &lineLog{t: t, heading: heading}, &lineLog{t: t, heading: heading + " (stderr)"}
	cmd.Stdout, cmd.Stderr = &stream.Default{Writer: stdout}, &stream.Default{Writer: stderr}

	callOff := beforeDeadline(t, func(left time.Duration) {
		if members, _ := cmd.Members(); len(members) > 0 { // none before Start or after the end
			fmt.Fprintf(t.Output(), "%s is still running near the test's deadline:%s\n", heading, indent(list(members)))
			t.Fail()
		}
		cancel(errors.New("the test's deadline is near"))
		hurry, release := context.WithTimeout(context.Background(), left/2)
		defer release()
		_ = cmd.Stop(hurry) // the cleanup reports survivors
	})
	t.Cleanup(func() {
		t.Helper()
		seen := engine.Of(cmd).ExitSeen() // it is then the test's to judge
		result := finish(cmd)
		callOff()
		cancel(nil)
		stdout.close()
		stderr.close()
		if result == nil {
			return
		}
		say := t.Logf
		if !seen && failed(cmd, result) {
			say = t.Errorf
		}
		if !result.Stopped && !result.Exit.Success() {
			say("%s ended by itself: %v", label, result.Exit)
		} else if failed(cmd, result) {
			say("%s failed as it was stopped: %v", label, result.Exit)
		}
		if len(result.Killed) > 0 {
			t.Logf("%s had to be killed:%s", label, list(result.Killed))
		}
		if len(result.Leftovers) > 0 && result.EndedBy != proctree.StepRelease && !cmd.KeepLeftovers && !cmd.HoldLeftovers {
			t.Errorf("%s leaked:%s", label, list(result.Leftovers))
		}
		if len(result.Survivors) > 0 {
			t.Errorf("%s left processes that could not be killed:%s", label, list(result.Survivors))
		}
	})
	return cmd
}

// finish ends cmd's tree and returns its result, or nil if it never started.
func finish(cmd *proctree.Cmd) *proctree.Result {
	// Once the root has exited the tree ends by itself, and a Stop would cut
	// short the time in which a leak shows.
	switch _, err := cmd.WaitRoot(wait.Ended); {
	case errors.Is(err, proctree.ErrNotStarted):
		return nil
	case err != nil, cmd.HoldLeftovers:
		_ = cmd.Stop(context.Background()) // the result names survivors
	}
	<-cmd.Done()
	return cmd.Result()
}

// beforeDeadline calls f shortly before t's deadline, if it has one, with the
// time that is then left. callOff prevents the call or waits for its end.
func beforeDeadline(t testing.TB, f func(left time.Duration)) (callOff func()) {
	var deadline time.Time
	if t, ok := t.(interface{ Deadline() (time.Time, bool) }); ok {
		deadline, _ = t.Deadline()
	}
	if deadline.IsZero() {
		return func() {}
	}
	left := time.Until(deadline)
	margin := min(left/4, longestMargin)
	done := make(chan struct{})
	timer := time.AfterFunc(left-margin, func() {
		defer close(done)
		f(margin)
	})
	return func() {
		if !timer.Stop() {
			<-done
		}
	}
}

// list gives each process a line of its own, with its id, age and command.
func list(processes []proctree.Process) string {
	var text strings.Builder
	for _, p := range processes {
		text.WriteString("\n" + p.String())
		if !p.Started.IsZero() {
			fmt.Fprintf(&text, ", %v old", time.Since(p.Started).Round(100*time.Millisecond))
		}
		if len(p.Args) > 0 {
			text.WriteString(": " + printable.Command(p.Args))
		}
	}
	return text.String()
}

// indent does to later lines what t.Log does.
func indent(text string) string { return strings.ReplaceAll(text, "\n", "\n    ") }
