//go:build unix

package helper

import (
	"context"
	"errors"
	"strconv"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/internal/early/cleanup"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
	"github.com/goproctree/go-proctree/internal/early/stop"
)

const (
	// cleanerPause is the longest time between the cleaner's looks at other processes.
	cleanerPause = 25 * time.Millisecond

	// cleanerPatience is how long past the grace the cleaner waits for a dead
	// host's tree to be killed.
	cleanerPatience = 10 * time.Second
)

// runCleaner runs one tree's clean-up, when the host says so or has died. As
// nobody else runs it, it runs once, whenever that death comes.
func runCleaner(host rawfile.FD) {
	prepare(Cleaner)
	ReserveThreads(idleThreads + 1) // and one that waits for timers
	var plan CleanupPlan
	if Send(host, &Hello{}) != nil || Receive(host, &plan) != nil {
		return
	}
	var news CleanupNews
	for !news.Over {
		var next CleanupNews
		if Receive(host, &next) != nil {
			cleanup.Run(context.Background(), plan.Commands, news.awaitEnd(plan.Patience), plan.run)
			return
		}
		news = next
	}
	_ = Send(host, &Hello{}) // a host that has died since changes nothing
	_ = Send(host, &CleanupReport{cleanup.Run(context.Background(), plan.Commands, news.Ending, plan.run)})
}

// awaitEnd waits while another helper ends the tree, which it kills after patience.
func (n *CleanupNews) awaitEnd(patience time.Duration) cleanup.Ending {
	if n.Root.Pid == 0 { // the host died as it started the root
		time.Sleep(patience + time.Second)
		return cleanup.Interrupted
	}
	if !alive(n.Root) { // its leftovers may be lingering
		patience += stop.MaxWorking
	}
	ending := cleanup.Interrupted
	// Only pauses count towards giving up: the other helper may have been frozen with this one.
	for began, paused := time.Now(), time.Duration(0); paused-cleanerPatience < patience; paused += cleanerPause {
		nearKill := time.Since(began) > patience-patience/10
		switch rootAlive := alive(n.Root); {
		case rootAlive && nearKill:
			ending = cleanup.Killed
		case !rootAlive && !alive(n.Keeper):
			return ending
		}
		time.Sleep(cleanerPause)
	}
	return ending
}

func alive(id proctable.ID) bool {
	if id.Pid == 0 {
		return false
	}
	entry, err := proctable.System.Lookup(id.Pid)
	return err == nil && entry.Is(id) && !entry.Dead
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
			pause = min(2*pause, cleanerPause)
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
