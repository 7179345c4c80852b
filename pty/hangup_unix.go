//go:build unix

package pty

import (
	"slices"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/proctree"
)

const hangUpCheck = 25 * time.Millisecond

// A signalSet has bit n-1 set for signal n.
type signalSet uint64

func (s signalSet) has(sig syscall.Signal) bool { return s>>(sig-1)&1 != 0 }

// hangUpShells notes who is about to be asked to exit. It has the tree sent SIGHUP
// once only those of them remain who will not answer. Any sooner, the hang-up
// would cut the others' clean-up short.
func hangUpShells(cmd *proctree.Cmd) {
	request, ok := cmd.StopSignal.(syscall.Signal)
	if !ok {
		request = syscall.SIGTERM
	}
	asked, _ := cmd.Members() // on failure the grace runs its course
	if !slices.ContainsFunc(asked, func(p proctree.Process) bool { return deaf(p, request) }) {
		return
	}
	mayAnswer := func(p proctree.Process) bool {
		return slices.ContainsFunc(asked, func(a proctree.Process) bool { return a.Pid == p.Pid }) && !deaf(p, request)
	}
	go func() {
		for !wait.AtMost(hangUpCheck, cmd.Done()) && cmd.InGrace() {
			if members, err := cmd.Members(); err == nil && !slices.ContainsFunc(members, mayAnswer) {
				_ = cmd.Signal(syscall.SIGHUP) // the kill reports a member that may not be signalled
				return
			}
		}
	}()
}

// deaf reports whether p ignores request, or is a shell with job control. Some of
// those catch the request, and do nothing about it.
func deaf(p proctree.Process, request syscall.Signal) bool {
	ignored := ignoredBy(p.Pid)
	return ignored.has(request) || ignored.has(syscall.SIGQUIT) && ignored.has(syscall.SIGTSTP) && ignored.has(syscall.SIGTTOU)
}
