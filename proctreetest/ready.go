package proctreetest

import (
	"context"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/ready"
)

const readyLimit = time.Minute

// Start starts a tree from [Command], and waits until it has met each condition,
// such as tcp:PORT or a URL, as [ready.Parse] reads them. It ends the test if
// the tree dies first, a stale server has its port, or a minute passes. For
// another limit, call [ready.Start].
func Start(t testing.TB, cmd *proctree.Cmd, conditions ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), readyLimit)
	defer cancel()
	if err := ready.Start(ctx, cmd, conditions...); err != nil {
		t.Fatalf("%v", err)
	}
}

// Port waits until a tree that has started listens on a TCP port, and returns it, as
// [ready.Port] does. It ends the test if the tree dies first, has several ports, or a
// minute passes, and on a system that cannot tell.
func Port(t testing.TB, cmd *proctree.Cmd) int {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), readyLimit)
	defer cancel()
	port, err := ready.Port(ctx, cmd)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return port
}
