package mcprun

import (
	"context"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/internal/early/cleanup"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/mcpstdio"
)

// lastOutputWait is the least time that the host gets to take the last messages.
const lastOutputWait = 250 * time.Millisecond

// A relay joins a server to our stdin and stdout, until either side is done.
type relay struct {
	conn            *mcpstdio.Conn
	exitWait, grace time.Duration
	caught          <-chan os.Signal

	delivered <-chan struct{} // closed when all output is written, or stdout has failed

	signaled bool // the server was stopped because we were
	lost     bool // output was left that the host did not take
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
			pending.awaitStall(signals.StallPatience)
			_ = r.conn.CloseWrite()
		}()
	}
	go func() {
		pending.feed(r.conn)
		_ = r.conn.CloseWrite()
	}()
	r.delivered = wait.Go(func() {
		_, _ = io.Copy(os.Stdout, r.conn) // conn.Err has the server's side of any failure
		_ = r.conn.Close()
	})

	select {
	case <-r.delivered:
	case <-r.caught:
		r.stopOnSignal(ctx)
	case <-hostClosed:
		r.followHost(ctx)
	case <-hostExited:
		pending.close()
		r.followHost(ctx)
	}
}

// followHost ends the session within exit-wait and grace of the host's leaving,
// however much is still queued in either direction.
func (r *relay) followHost(ctx context.Context) {
	began := time.Now()
	stop := time.AfterFunc(r.exitWait, func() {
		if !r.rootExited() { // otherwise its leftovers have their time to follow
			r.stopTree(ctx)
		}
	})
	defer stop.Stop()
	kill := time.AfterFunc(max(r.exitWait+r.grace, r.exitWait, r.grace), r.kill)
	defer kill.Stop()

	select {
	case <-r.caught:
		r.stopOnSignal(ctx)
		return
	case <-r.conn.Cmd().Done():
	}
	left := max(r.exitWait-time.Since(began)+r.grace, lastOutputWait)
	select {
	case <-r.delivered:
	case <-r.caught:
	case <-time.After(left):
		r.lost = true
	}
}

func (r *relay) rootExited() bool {
	ctx, cancel := context.WithTimeout(context.Background(), 0)
	defer cancel()
	_, err := r.conn.Cmd().WaitRoot(ctx)
	return err == nil
}

func (r *relay) stopTree(ctx context.Context) {
	_ = r.conn.CloseWrite()
	_ = r.conn.Cmd().Stop(ctx) // Close reports any survivor
}

func (r *relay) kill() { _ = r.conn.Cmd().Kill() }

// stopOnSignal ends the tree, at once if another signal comes.
func (r *relay) stopOnSignal(ctx context.Context) {
	r.signaled = true
	_ = r.conn.CloseWrite()
	// A host that signals will soon kill, so the ladder begins now. On Windows
	// it has no gentle step, and the end of stdin is the server's only warning.
	if runtime.GOOS != "windows" {
		go r.stopTree(ctx)
	}
	for !wait.Closed(r.conn.Cmd().Done()) {
		select {
		case <-r.conn.Cmd().Done():
		case <-r.caught:
			cleanup.GiveUp() // before the kill, whose own clean-up is still waited for
			go r.kill()
		}
	}
	wait.AtMost(signals.StallPatience, r.delivered)
}
