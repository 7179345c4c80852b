//go:build unix

package helper

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/cleanup"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
	"github.com/goproctree/go-proctree/internal/early/stop"
)

// runCleaner runs one tree's clean-up, when the host says End or has died. As nobody else runs
// it, it runs once, whenever that death comes. The guard will not do: it may have privileges that
// the host has since given up.
func runCleaner(host rawfile.FD) {
	prepare(Cleaner)
	process := findHost()
	ReserveThreads(idleThreads + 1) // and one that waits for timers
	var plan CleanupPlan
	var w Watch
	if Send(host, &Hello{}) != nil || Receive(host, &plan) != nil || Receive(host, &w) != nil {
		return
	}
	for {
		var end End
		frame, err := readFrame(host, nil)
		switch kind, _ := heading(frame); {
		case err == nil && kind == kindWatch && decode(frame, &w) == nil:
		case err == nil && kind == kindEnd && decode(frame, &end) == nil:
			_ = Send(host, &Hello{}) // a host that has died since changes nothing
			_ = Send(host, &CleanupReport{cleanup.Run(context.Background(), plan.Commands, end.Ending, plan.run)})
			return
		default:
			cleanup.Run(context.Background(), plan.Commands, follow(&w, process), plan.run)
			return
		}
	}
}

// follow waits while another helper ends the tree of a dead host.
func follow(w *Watch, host hostProcess) cleanup.Ending {
	tree := &followedTree{watch: w}
	var all endings
	all.beginForDead(w, func(*Watch) heldTree { return tree }, host)
	all.finish()
	if tree.killed {
		return cleanup.Killed
	}
	return cleanup.Interrupted
}

// A followedTree is over when its root has gone, and so have its Watch's Members: the helper that
// keeps it. If that helper has other trees, the end of the ladder is as long as it waits.
type followedTree struct {
	watch  *Watch
	asked  time.Time
	kills  int
	killed bool // the root has used up the grace
}

func (t *followedTree) members() *members.Tree { return new(members.Tree) }
func (t *followedTree) pids() []int            { return nil }
func (t *followedTree) remove()                {}

func (t *followedTree) empty() bool {
	if t.watch.Root.Pid == 0 { // the host died as it started the root
		return t.kills > execScans
	}
	return !alive(t.watch.Root) && !slices.ContainsFunc(t.watch.Members, alive)
}

func (t *followedTree) ask(r *members.Request) {
	if t.asked.IsZero() {
		t.asked = time.Now()
	}
	t.killed = t.killed || time.Since(t.asked) > stop.LastCall(r.Grace) && alive(t.watch.Root)
}

func (t *followedTree) kill() {
	t.kills++
	t.killed = t.killed || alive(t.watch.Root)
}

// run is a [cleanup.Runner] that needs no package os. The program's process
// group ends with it.
func (p *CleanupPlan) run(ctx context.Context, args []string) ([]byte, error) {
	var stdin, stdout, stderr channel
	defer stdout.close()
	defer stderr.close()
	err := errors.Join(stdin.open(), stdout.open(), stderr.open())
	var pid int
	if err == nil {
		pid, err = syscall.ForkExec(args[0], args, &syscall.ProcAttr{
			Env:   p.Env,
			Files: []uintptr{uintptr(stdin.readEnd), uintptr(stdout.writeEnd), uintptr(stderr.writeEnd)},
			Sys:   &syscall.SysProcAttr{Setsid: true, Credential: p.Credential},
		})
	}
	stdin.close()
	if err != nil {
		return nil, err
	}
	for _, c := range []*channel{&stdout, &stderr} {
		_ = syscall.SetNonblock(c.readEnd, true) // cannot fail on a pipe of our own
	}

	// Until it is reaped, the program keeps its group's number from strangers.
	buf := make([]byte, 64<<10) // all that a pipe holds
	for exited, pause := false, time.Millisecond; !exited && ctx.Err() == nil; {
		entry, err := proctable.System.Lookup(pid)
		exited = entry.Dead || proctable.Gone(err)
		if stdout.collect(buf)+stderr.collect(buf) == 0 && !exited {
			time.Sleep(pause)
			pause = min(2*pause, maxPause)
		}
	}
	_ = proctable.System.SignalGroup(pid, syscall.SIGKILL)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var status syscall.WaitStatus
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	switch {
	case err != nil:
		return nil, err
	case status.Signaled():
		return nil, cleanup.Failure("signal: "+status.Signal().String(), stderr.text)
	case status.ExitStatus() != 0:
		return nil, cleanup.Failure("exit status "+strconv.Itoa(status.ExitStatus()), stderr.text)
	}
	return stdout.text, nil
}

// A channel is a pipe, and the end of what was read from it.
type channel struct {
	readEnd, writeEnd int
	opened            bool
	text              []byte
}

func (c *channel) open() error {
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	c.readEnd, c.writeEnd, c.opened = ends[0], ends[1], true
	return nil
}

func (c *channel) collect(buf []byte) int {
	n, _ := syscall.Read(c.readEnd, buf)
	n = max(n, 0)
	c.text = append(c.text, buf[:n]...)
	c.text = c.text[max(len(c.text)-cleanup.MaxOutput, 0):]
	return n
}

func (c *channel) close() {
	if c.opened {
		_ = syscall.Close(c.readEnd)
		_ = syscall.Close(c.writeEnd)
	}
}
