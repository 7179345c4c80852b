//go:build darwin || freebsd || linux || netbsd || openbsd

package program

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/backend/scanning"
	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/environ"
)

// A span's token is the prefix and its serial, so later tokens sort after it. This process bears
// only the latest, however many spans are open.
var (
	spanPrefix = sync.OnceValue(environ.NewToken)
	spans      uint32 // marking covers it
)

func isSpanToken(token string) bool { return strings.HasPrefix(token, spanPrefix()) }

// A Span is all that this program starts from Open on, but its own helpers.
type Span struct {
	tree     *members.Tree
	unfollow func()

	// These give this process the marks that it had before.
	unstamp func()
	earlier string
}

// Open begins a span.
func Open() (*Span, error) {
	marking.Lock()
	defer marking.Unlock()
	tree, err := newTree()
	if err != nil {
		return nil, err
	}
	spans++
	tree.Token, tree.Stamp = fmt.Sprintf("%s%08x", spanPrefix(), spans), scanning.NextStamp()
	tree.Marked = func(value string, stamp proctable.Stamp) bool {
		return stamp.Between(tree.Stamp, scanning.LastStamp()) ||
			slices.ContainsFunc(marker.Tokens(value), func(token string) bool { return isSpanToken(token) && token > tree.Token })
	}
	s := &Span{tree: tree, unstamp: func() {}, earlier: swapToken(isSpanToken, tree.Token)}
	if tree.Stamp != 0 {
		s.unstamp = proctable.StampSelf(tree.Stamp)
	}
	s.unfollow = scanning.FollowForks(tree, os.Getpid(), func() {})
	return s, nil
}

// Members lists the living members.
func (s *Span) Members() ([]int, error) {
	living, err := s.tree.Members()
	return members.Pids(living), err
}

// WaitEmpty returns nil once no member is alive. It comes before the other calls.
func (s *Span) WaitEmpty(ctx context.Context) error {
	s.tree.Sieve.SetNames(keptNames())
	return s.tree.WaitEmpty(ctx)
}

// Terminate asks every member to exit, and waits for that.
func (s *Span) Terminate(ctx context.Context) error {
	request := &members.Request{Policy: members.Policy{Signal: syscall.SIGTERM}, Tree: s.tree}
	defer request.End()
	if living, err := s.tree.Members(); err == nil {
		_ = request.Step(living) // Kill reports a member that may not be signalled
	}
	return s.WaitEmpty(ctx)
}

// Kill returns nil once no member is alive.
func (s *Span) Kill(ctx context.Context) error { return s.tree.Kill(ctx) }

// Merge is Close for a span whose members are left to an earlier one that is still open.
func (s *Span) Merge() { s.unfollow() }

// Close ends the span, and any that was opened later.
func (s *Span) Close() {
	s.unfollow()
	marking.Lock()
	defer marking.Unlock()
	swapToken(isSpanToken, s.earlier)
	s.unstamp()
	if w := guarded.Load(); w != nil { // which may be newer than the span
		w.stampSelf()
	}
}
