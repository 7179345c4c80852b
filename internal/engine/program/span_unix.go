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

	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/backend/scanning"
	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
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

	// The marks that this process had before.
	stamp proctable.Stamp
	token string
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
	s := &Span{tree: tree, stamp: ownStamp(), token: swapToken(isSpanToken, tree.Token)}
	var all proctable.Stamp
	if s.token == "" && forTests.Load() { // the guard began with this span, and a program below may keep only its number
		all = s.stamp
	}
	tree.Marked = func(value string, stamp proctable.Stamp) bool {
		return all.Covers(stamp) || stamp.Between(tree.Stamp, scanning.LastStamp()) ||
			slices.ContainsFunc(marker.Tokens(value), func(token string) bool { return isSpanToken(token) && token > tree.Token })
	}
	if tree.Stamp != 0 {
		setOwnStamp(tree.Stamp)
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
	request := &members.Request{Policy: members.Policy{Signal: syscall.SIGTERM, Grace: stop.Grace}, Tree: s.tree}
	return helperctl.NewHandover(nil).Terminate(ctx, request, func(request *members.Request) error {
		living, err := s.tree.Members()
		if err != nil {
			return err
		}
		return request.Step(living)
	}, s.tree.WaitEmpty)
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
	if swapToken(isSpanToken, s.token); s.tree.Stamp != 0 {
		setOwnStamp(s.stamp)
	}
	if w := guarded.Load(); w != nil { // which may be newer than the span
		w.stampSelf()
	}
}
