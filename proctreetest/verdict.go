package proctreetest

import (
	"cmp"
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/internal/engine/verdict"
	"github.com/goproctree/go-proctree/proctree"
)

// failed reports whether the root of a tree that is over ended badly: with an error
// of its own, or when it was stopped with one that is no answer to that.
func failed(cmd *proctree.Cmd, r *proctree.Result) bool {
	const hangUp, brokenPipe = syscall.Signal(1), syscall.Signal(13)
	request := cmp.Or[os.Signal](cmd.StopSignal, syscall.SIGTERM)
	switch {
	case verdict.DiedOf(r.Exit, hangUp), verdict.DiedOf(r.Exit, brokenPipe): // the test closed its terminal or its pipe
		return false
	case !r.Stopped:
		return !verdict.Clean(r.Exit, request)
	}
	return verdict.Stop{Request: request, Dump: cmd.DumpSignal, Killed: r.EndedBy == proctree.StepKill}.Crashed(r.Exit)
}
