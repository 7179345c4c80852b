package mcprun

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/mcpstdio"
	"github.com/goproctree/go-proctree/proctree"
)

// A report says what the server's own stderr could not, and keeps our exit status.
type report struct {
	out      console.Console
	exitWait time.Duration
	onDemand bool

	signaled atomic.Bool // the server was stopped because we were

	last   error // of the last copy
	status cmdline.Status
}

// ended tells of one copy of the server. err is its Conn's.
func (r *report) ended(cmd *proctree.Cmd, err error) {
	r.last = err
	result := cmd.Result()
	if result == nil {
		wait.Run(printTimeout, func() { r.out.Fail(err) })
		r.status = cmdline.Status(cmdline.StatusOfError(err))
		return
	}
	failure := failureOf(cmd, err)
	wait.Run(printTimeout, func() {
		if exit, crashed := errors.AsType[*proctree.ExitError](err); crashed && r.onDemand {
			r.out.Say(hclog.Warn, "the server ended unexpectedly: "+console.ErrorText(exit), nil)
		}
		if result.Stopped && !r.signaled.Load() && err == nil {
			r.out.Say(hclog.Warn, fmt.Sprintf("stopped the server, which was still running %v after its input ended; --exit-wait gives it longer", r.exitWait), nil)
		}
		r.sayRemains(result)
		if failure != nil {
			r.out.Fail(failure)
		}
	})
	switch {
	case r.onDemand && err == nil && failure == nil && !r.signaled.Load(): // however it took being put to sleep
		r.status = 0
	case failure != nil && result.Exit.Success():
		r.status = cmdline.ExitFailure
	default:
		r.status = cmdline.StatusOfRoot(result.Exit)
	}
}

// failureOf returns what went wrong with a tree that is over, other than its exit status.
func failureOf(cmd *proctree.Cmd, err error) error {
	failure := cmd.Kill() // which repeats Close's error, without the names that the user knows
	if tooLarge, ok := errors.AsType[*mcpstdio.TooLargeError](err); ok {
		failure = errors.Join(failure, fmt.Errorf("the server wrote a line longer than %d bytes; --max-message raises the cap", tooLarge.Limit))
	} else if _, exited := errors.AsType[*proctree.ExitError](err); !exited && !errors.Is(err, proctree.ErrCutShort) {
		failure = errors.Join(failure, err)
	}
	if cut := cmd.Result().CutShort; len(cut) > 0 {
		failure = errors.Join(failure, fmt.Errorf("%w: %s", proctree.ErrCutShort, strings.Join(names(cut), ", ")))
	}
	return failure
}

func (r *report) sayRemains(result *proctree.Result) {
	if len(result.Leftovers) > 0 {
		r.out.Say(hclog.Warn, console.Leftovers(result), nil)
	}
	if killed := names(result.Killed); len(killed) > 0 {
		r.out.Say(hclog.Error, console.Killed(result.Killed), killed, "killed", killed)
	}
	if spared := names(result.Spared); len(spared) > 0 {
		r.out.Say(hclog.Warn, console.Spared(result.Spared), spared, "spared", spared)
	}
	for _, id := range result.Containers {
		r.out.Say(hclog.Warn, console.StoppedContainer(id), nil, "container", id)
	}
}

// conclude returns our exit status. err is the Conn's, and lost says that the host did not take all of the output.
func (r *report) conclude(err error, lost bool) cmdline.Status {
	if errors.Is(err, r.last) {
		err = nil
	}
	if lost {
		err = errors.Join(err, errors.New("the server's last messages were not read in time; --exit-wait gives more"))
	}
	if err == nil {
		return r.status
	}
	wait.Run(printTimeout, func() { r.out.Fail(err) })
	return cmp.Or(r.status, cmdline.ExitFailure)
}

// names leaves out the arguments, since hosts keep our words in log files.
func names(processes []proctree.Process) (list []string) {
	for _, p := range processes {
		list = append(list, p.String())
	}
	return list
}
