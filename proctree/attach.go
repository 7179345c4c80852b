package proctree

import (
	"context"
	"os"
	"os/exec"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
)

// An Attached is the tree of a process that other code starts and waits for, from
// [Attach] or [Track]. It holds the process itself, and never a later owner of its
// id. Its methods are safe for concurrent use.
type Attached struct{ tree *engine.Attached }

// Attach takes hold of the running process pid and its descendants. If there is
// no such process, the error matches [os.ErrProcessDone]. Call Close afterwards.
//
// Grace, StopSignal, DumpSignal, Keep, KeepNothing, Require, NoHelper and Logger apply.
// The other options are for starting a tree, and are refused.
//
// A process is a member only on proof that it descends from the root: its parent
// is or was seen to be a member, or a member led its session, or it appears as an
// orphan in a group of nothing but members. All of a tree that a member runs with
// "proctree run" counts too, and on Linux all that a member forks once a stop has
// begun. Any other daemon that has lost its parent is missed. On Unix the tree is
// looked at only during calls. Its only guarantee is Graceful, on Unix.
//
// Any tree can be listed. The methods that signal refuse, with an error that
// matches [os.ErrPermission], if the root is pid 1, the host, an ancestor of the
// host, or another user's.
//
// During a stop on Unix, members that may be forking are paused for a moment, so that
// none is orphaned unseen. If the host dies just then, its helper finishes the stop.
// Under NoHelper nothing is paused. On Linux each member's RLIMIT_LOCKS, which the
// kernel does not enforce, is set to a number by which its later children are known.
//
// A child that is forked during a stop, and is orphaned before the next look, is
// missed if it is in a new session or a shared group. Linux prevents that unless the
// child resets its limits, as sudo may, or the host may not set them. macOS prevents
// it unless the child calls exec first, or its parent was never seen.
func Attach(pid int, opts Options) (*Attached, error) {
	tree, err := engine.Attach(pid, engine.Options(opts))
	if err != nil {
		return nil, err
	}
	return &Attached{tree}, nil
}

// Track prepares cmd, in place, for other code to start, as a library does that takes
// an [os/exec.Cmd]. The command stays that code's to change, start, wait for and kill.
// The result holds its whole tree, daemons included, also once the root has gone.
// The tree ends with the host, as one of package exec does.
//
// Until the command starts, the tree costs nothing, and has no members to stop or wait
// for. It frees itself once it is empty, so Close is needed only to let it go.
//
// Track takes the options of [Attach], and RootFirst and Linger. If it turns out that
// the tree cannot be held as they require, cmd's Start fails.
//
// On Unix the tree is held as by the pgroup backend under Foreground. So outside Linux it
// is Tracked only if cmd's SysProcAttr gives it a group or a session. On Windows it is
// Contained in a job, and is not Graceful.
func Track(cmd *exec.Cmd, opts Options) (*Attached, error) {
	tree, err := engine.Track(cmd, engine.Options(opts))
	if err != nil {
		return nil, err
	}
	return &Attached{tree}, nil
}

// Root describes the root as it was at Attach or at its start, and is zero until then.
func (a *Attached) Root() Process { return Process(a.tree.Root()) }

// Guarantees says what holds for the tree. The start of a tracked command may revise that.
func (a *Attached) Guarantees() Guarantees { return a.tree.Guarantees() }

// Members lists the living members, oldest first.
func (a *Attached) Members() ([]Process, error) {
	members, err := a.tree.Members()
	return processes(members), err
}

// Signal sends sig to every member, or returns [os.ErrProcessDone] if none is
// left. Signal 0 only checks, on every system, that the tree may be signalled.
func (a *Attached) Signal(sig os.Signal) error { return a.tree.Signal(sig) }

// Stop ends the tree as [Cmd.Stop] does. The end of ctx cuts the grace short.
// Later calls wait for the first, and give its answer.
func (a *Attached) Stop(ctx context.Context) error { return a.tree.Stop(ctx) }

// Kill is [Attached.Stop] with no request and no grace.
func (a *Attached) Kill() error { return a.tree.Stop(wait.Ended) }

// Killed lists the members that outlasted the grace, once Stop has returned.
func (a *Attached) Killed() []Process { return processes(a.tree.Killed()) }

// Spared lists the programs in the tree that are left running for the user, without
// what they started. See [Options.Keep].
func (a *Attached) Spared() []Process { return processes(a.tree.Spared()) }

// Wait returns nil once no member is alive, or ctx's error. It gives no exit
// status, which only the root's parent can learn.
func (a *Attached) Wait(ctx context.Context) error { return a.tree.Wait(ctx) }

// Close lets go of the tree and ends nothing, now or at the host's death. The Attached
// then has no members. For a tracked tree, it first waits for a Stop in progress.
func (a *Attached) Close() error { return a.tree.Close() }
