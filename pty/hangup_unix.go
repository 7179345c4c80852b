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

// hangUpShells notes who is about to be asked to exit. It has the tree sent SIGHUP once only
// interactive shells remain of them, which will not answer. Any sooner, the hang-up would cut the
// others' work short.
func hangUpShells(tree *engine.Tree) {
	asked, _ := tree.Members() // on failure the grace runs its course
	if !slices.ContainsFunc(asked, controlsJobs) {
		return
	}
	mayAnswer := func(p engine.Process) bool {
		return slices.ContainsFunc(asked, func(a engine.Process) bool { return a.Pid == p.Pid }) && !controlsJobs(p)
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
		hangUp(hangUpAgain, func(p engine.Process) bool { return !controlsJobs(p) })
	}()
}

// controlsJobs reports whether p is a shell with job control. The BSDs do not say, so there
// one gets its whole grace.
func controlsJobs(p engine.Process) bool {
	e, _ := proctable.System.Lookup(p.Pid) // one that has gone ignores nothing
	return e.Ignored.Has(syscall.SIGQUIT) && e.Ignored.Has(syscall.SIGTSTP) && e.Ignored.Has(syscall.SIGTTOU)
}
