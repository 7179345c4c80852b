package mcprun

import (
	"context"
	"os"
	"syscall"

	"golang.org/x/term"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/supervise"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/mcpstdio"
	"github.com/goproctree/go-proctree/proctree"
)

// A job is our process group, or on Windows our console. If it has a terminal the server stays in
// it, as it would without us: its launcher can prompt, and it gets the job's signals by itself.
type job struct {
	terminal *terminal.Terminal     // nil if there is none
	keys     *supervise.KeyListener // nil without a terminal
}

func openJob() job {
	j := job{terminal: terminal.Open()}
	if j.terminal != nil {
		j.keys = supervise.ListenForKeys()
	}
	return j
}

// A request is a signal that asks us to end the session.
type request struct {
	signal syscall.Signal
	shared bool // it went to the whole job, so the server has it too
}

// requests sorts the signals that we catch. A key is no request unless stdin is the terminal:
// a host may take Ctrl-C to cancel a call, and closes our stdin if it takes it to exit.
func (j job) requests(ctx context.Context, caught <-chan os.Signal, conn *mcpstdio.Conn) <-chan request {
	requests := make(chan request)
	go func() {
		for sig := range caught {
			r := request{signal: sig.(syscall.Signal)}
			if r.shared = j.keys.ReachedJob(r.signal, j.terminal); r.shared {
				go graceIfRootExits(ctx, conn.Cmd())
			}
			if !r.shared || !supervise.IsKeySignal(r.signal) || term.IsTerminal(int(os.Stdin.Fd())) {
				requests <- r
			}
		}
	}()
	return requests
}

// graceIfRootExits gives a server time to answer a signal of which its launcher dies. It would
// otherwise pass for an idle leftover, and be asked again after a second.
func graceIfRootExits(ctx context.Context, server *proctree.Cmd) {
	ctx, cancel := context.WithTimeout(ctx, graceOf(server))
	defer cancel()
	if _, err := server.WaitRoot(ctx); err == nil && !server.InGrace() {
		server.BeginGrace()
	}
}
