package proctreetest

import (
	"cmp"
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/proctree"
)

// failed reports whether the root of a tree that is over ended badly: with an error
// of its own, or when it was stopped with one that is no answer to that.
func failed(cmd *proctree.Cmd, r *proctree.Result) bool {
	const (
		controlCExit = 0xC000013A // Windows' word for death by the request
		dumpedStacks = 2          // Go's, after SIGQUIT
		hangUp       = syscall.Signal(1)
		brokenPipe   = syscall.Signal(13)
	)
	diedOf := func(sig os.Signal) bool {
		n, ok := sig.(syscall.Signal)
		return ok && (r.Exit.Signal == n || r.Exit.Code == 128+int(n))
	}
	request := cmp.Or[os.Signal](cmd.StopSignal, syscall.SIGTERM)
	switch {
	case r.Exit.Success(), r.Exit.Unknown, diedOf(request), uint32(r.Exit.Code) == controlCExit:
		return false
	case diedOf(hangUp), diedOf(brokenPipe): // the test closed its terminal or its pipe
		return false
	case !r.Stopped:
		return true
	case r.Exit.Code == dumpedStacks:
		return request != syscall.SIGQUIT && cmd.DumpSignal != syscall.SIGQUIT
	case diedOf(syscall.SIGKILL):
		return r.EndedBy != proctree.StepKill
	}
	return r.Exit.Code != 1 && !diedOf(cmd.DumpSignal)
}
