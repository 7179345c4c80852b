package proctreetest

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/engine/program"
	"github.com/goproctree/go-proctree/proctree"
)

// maxNames is how many of the tests that may own a leak are named.
const maxNames = 10

// A scope is a test that has called FailOnLeaks. While it runs alone, all that is started is its own.
type scope struct {
	name      string
	test      test
	span      *program.Span // nil once others are known to run beside it
	alongside bool          // they do although it is not parallel, as when goroutines call t.Run
	ended     time.Time
}

// A pool holds the processes whose test is not known, until all tests are over.
type pool struct {
	span *program.Span // that of its first test, which takes in all later ones
	over []*scope      // in the order of their ends
}

// A registry has the scopes that are not over. A test calls t.Parallel unseen, so that is found out
// only when it ends, or another begins.
type registry struct {
	mu        sync.Mutex
	alone     []*scope // each is a subtest of the one before
	alongside int      // how many scopes are
	pool      *pool    // nil unless there is one to check
}

var scopes registry

func (r *registry) enter(t testing.TB) (*scope, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &scope{name: t.Name(), test: testOf(t)}
	if i := slices.IndexFunc(r.alone, func(above *scope) bool { return !strings.HasPrefix(s.name+"/", above.name+"/") }); i >= 0 {
		r.shareFrom(i)
	}
	var err error
	if s.span, err = program.Open(); err != nil {
		return nil, err
	}
	if r.alone = append(r.alone, s); r.alongside > 0 || s.test.isParallel() {
		r.shareFrom(len(r.alone) - 1)
	}
	return s, nil
}

// leave returns the span to check now, or nil if the test did not run alone.
func (r *registry) leave(s *scope) *program.Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.Index(r.alone, s); i >= 0 && s.test.isParallel() {
		r.shareFrom(i)
	}
	if r.alone = slices.DeleteFunc(r.alone, func(other *scope) bool { return other == s }); s.alongside {
		r.alongside--
	}
	if s.ended = time.Now(); s.span == nil && r.pool != nil && len(r.alone) == 0 {
		r.pool.over = append(r.pool.over, s)
	}
	return s.span
}

// shareFrom is for the scopes from alone[i] on, which do not run alone after all. It leaves their
// processes to the scope above them, or else to the pool.
func (r *registry) shareFrom(i int) {
	for _, s := range r.alone[i:] {
		if s.alongside = !s.test.isParallel(); s.alongside {
			r.alongside++
		}
		if root := s.test.root(); i == 0 && r.pool == nil && root != nil {
			r.pool = &pool{span: s.span}
			root.Cleanup(func() { r.checkPool(root) })
		} else {
			s.span.Merge()
		}
		s.span = nil
	}
	r.alone = r.alone[:i]
}

func (r *registry) checkPool(root testing.TB) {
	r.mu.Lock()
	p := r.pool
	r.pool = nil
	r.mu.Unlock()
	report, leaks := endLeaks(p.span)
	if report == "" {
		return
	}
	if verbose := flag.Lookup("test.v"); verbose != nil && verbose.Value.String() == "test2json" {
		fmt.Println("\x16=== NAME  ") // or go test -json would give the report to the last test
	}
	fmt.Printf("proctreetest: a test %s\nWhich one cannot be known, since tests ran in parallel. %s\n", indent(report), p.suspects(leaks))
	root.Fail()
}

// suspects names the tests that were not over when the first of leaks began.
func (p *pool) suspects(leaks []proctree.Process) string {
	var names []string
	for _, s := range p.over {
		if len(leaks) == 0 || s.ended.After(leaks[0].Started) {
			names = append(names, s.name)
		}
	}
	if more := len(names) - maxNames; more > 0 {
		names = append(names[:maxNames], fmt.Sprintf("%d more", more))
	}
	if len(names) == 0 {
		return "It was one that does not call FailOnLeaks."
	}
	return "The likeliest come first: " + strings.Join(names, ", ") + ". It may also be one that does not call FailOnLeaks."
}
