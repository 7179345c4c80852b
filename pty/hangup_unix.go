//go:build darwin || freebsd || linux || netbsd || openbsd

package pty

import (
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
)

const (
	hangUpCheck = 25 * time.Millisecond

	// hangUpAgain is how long a shell gets to exit. Bash sleeps through a hang-up that comes
	// as it prints its prompt.
	hangUpAgain = time.Second
)

// hangUpShells notes who is about to be asked to exit. It has the tree sent SIGHUP
// once only those of them remain who will not answer. Any sooner, the hang-up
// would cut the others' clean-up short.
func hangUpShells(tree *engine.Tree) {
	request := tree.StopSignal().(syscall.Signal) // Start has refused any other
	asked, _ := tree.Members()                    // on failure the grace runs its course
	if !slices.ContainsFunc(asked, func(p engine.Process) bool { return deaf(p, request) }) {
		return
	}
	mayAnswer := func(p engine.Process) bool {
		return slices.ContainsFunc(asked, func(a engine.Process) bool { return a.Pid == p.Pid }) && !deaf(p, request)
	}
	hangUp := func(after time.Duration, spare func(engine.Process) bool) {
		for !wait.AtMost(after, tree.Done()) && tree.InGrace() {
			if members, err := tree.Members(); err == nil && !slices.ContainsFunc(members, spare) {
				_ = tree.Signal(syscall.SIGHUP) // the kill reports a member that may not be signalled
				return
			}
		}
	}
	go func() {
		hangUp(hangUpCheck, mayAnswer)
		hangUp(hangUpAgain, func(p engine.Process) bool { return !controlsJobs(ignored(p)) })
	}()
}

// deaf reports whether p ignores request, or is a shell with job control. Some of
// those catch the request, and do nothing about it. The BSDs do not say, so there an
// interactive shell gets its whole grace.
func deaf(p engine.Process, request syscall.Signal) bool {
	signals := ignored(p)
	return signals.Has(request) || controlsJobs(signals)
}

func controlsJobs(ignored proctable.Signals) bool {
	return ignored.Has(syscall.SIGQUIT) && ignored.Has(syscall.SIGTSTP) && ignored.Has(syscall.SIGTTOU)
}

func ignored(p engine.Process) proctable.Signals {
	entry, _ := proctable.System.Lookup(p.Pid) // one that has gone ignores nothing
	return entry.Ignored
}
