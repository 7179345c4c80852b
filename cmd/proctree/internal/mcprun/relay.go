package mcprun

import (
	"cmp"
	"context"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/cmd/proctree/internal/supervise"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/engine"
	"github.com/goproctree/go-proctree/mcpstdio"
	"github.com/goproctree/go-proctree/proctree"
)

// A relay joins a server to our stdin and stdout, until either side is done.
type relay struct {
	conn     *mcpstdio.Conn
	exitWait time.Duration
	requests <-chan request
	report   *report

	delivered <-chan struct{} // closed when all output is written, or stdout has failed

	lost bool // output was left that the host did not take
}

// run returns when the server's tree is over.
func (r *relay) run(ctx context.Context, hostExited <-chan struct{}) {
	pending := newBacklog()
	inputEnded := wait.Go(func() { pending.fill(os.Stdin) })
	hostClosed := inputEnded
	if info, err := os.Stdin.Stat(); err == nil && info.Mode().IsRegular() {
		// The end of a file is no host's leaving: the server may take its time
		// over the rest, for as long as it keeps reading.
		hostClosed = nil
		go func() {
			<-inputEnded
			pending.awaitStall(signals.StallTimeout)
			_ = r.conn.CloseWrite()
		}()
	}
	go func() {
		pending.feed(&tidier{Writer: r.conn})
		_ = r.conn.CloseWrite()
	}()
	r.delivered = wait.Go(func() {
		_, _ = io.Copy(&tidier{Writer: os.Stdout}, r.conn) // conn.Err has the server's side of any failure
		_ = r.conn.Close()
	})

	var sig request
	select {
	case <-r.delivered:
		return
	case sig = <-r.requests:
	case <-hostClosed:
	case <-hostExited:
		pending.Close()
	}
	r.endSession(ctx, sig, sig.signal == 0 || wait.Closed(hostClosed))
}

// endSession gives the server its exit-wait and its grace, however much is still
// queued in either direction. sig is the signal that ended the session, or zero.
func (r *relay) endSession(ctx context.Context, sig request, hostLeft bool) {
	began := time.Now()
	stop := time.AfterFunc(r.exitWait, func() {
		if _ = r.conn.CloseWrite(); !r.rootExited() { // otherwise its leftovers have their time to follow
			r.stopTree(ctx)
		}
	})
	defer stop.Stop()

	if sig.signal != 0 {
		r.passOn(ctx, sig)
	}
	for done := r.conn.Done(); !wait.Closed(done); {
		select {
		case <-done:
		case next := <-r.requests:
			switch {
			case next != sig, hostLeft: // a host that means to kill has SIGKILL; a user repeats Ctrl-C
				r.passOn(ctx, next)
			case next.shared && !supervise.IsKeySignal(next.signal): // a hangup comes from the shell and from the kernel
			case !r.conn.Cmd().InGrace():
				r.report.signaled.Store(true)
				go r.stopTree(ctx)
			default:
				engine.Of(r.conn.Cmd()).LeaveCleanup() // before the kill, whose own clean-up is still waited for
				go r.kill()
			}
			sig = next
		}
	}

	left := max(r.exitWait-time.Since(began)+graceOf(r.conn.Cmd()), minDeliveryTime)
	if sig.signal != 0 {
		left = signals.StallTimeout
	}
	select {
	case <-r.delivered:
	case <-r.requests:
	case <-time.After(left):
		r.lost = sig.signal == 0
	}
}

// passOn answers a signal by asking the tree to exit, since a host that signals will soon
// kill. Windows often has no way to ask, so there the server keeps its exit-wait. So does one
// that has the signal already, and might die of a second.
func (r *relay) passOn(ctx context.Context, sig request) {
	_ = r.conn.CloseWrite()
	if runtime.GOOS != "windows" && !sig.shared {
		r.report.signaled.Store(true)
		go r.stopTree(ctx)
	}
}

func (r *relay) rootExited() bool {
	_, err := r.conn.Cmd().WaitRoot(wait.Ended)
	return err == nil
}

func (r *relay) stopTree(ctx context.Context) { _ = r.conn.Stop(ctx) } // the report names any survivor

func (r *relay) kill() { _ = r.conn.Cmd().Kill() }

// graceOf returns a tree's grace, which a container may have chosen.
func graceOf(cmd *proctree.Cmd) time.Duration {
	return max(cmp.Or(cmd.Grace, proctree.DefaultGrace), 0)
}
