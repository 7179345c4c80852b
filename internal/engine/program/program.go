// Package program holds, as one tree, all that this program starts by any means.
//
// [Guard] ends that tree with the program, and a [Span] lists the part that was started in some
// stretch of time. Neither has a say in how a command is started, so both go by what a child
// inherits from this process: its marker and stamp on Unix, and its job on Windows.
//
// The program's own trees are inside the guarded one, but keep their own fates. They never get its
// marker, and [Branch.Disown] takes out those that are to live on. The guard does that for the rest
// when the host has died.
package program

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/goproctree/go-proctree/internal/environ"
)

var (
	// marking is held to change what this process hands down, or the variables below.
	marking sync.Mutex

	guarded  atomic.Pointer[whole] // nil until it is
	forTests atomic.Bool           // and only by GuardTests
	kept     []string              // every name that a tree has had in its Keep
)

// Guard has all that is started from now on end with this process.
func Guard() error { return guardOnce(false) }

// GuardTests is Guard for a program in which nothing is meant to live on, so nothing is disowned.
// Nor is a helper that dies replaced, since the goroutine for that would look like a leak.
func GuardTests() error { return guardOnce(true) }

func guardOnce(tests bool) error {
	marking.Lock()
	defer marking.Unlock()
	w := guarded.Load()
	if w == nil {
		var err error
		if w, err = guard(); err != nil {
			return fmt.Errorf("proctree: cannot end this program's processes with it: %w", err)
		}
	} else {
		tests = tests && forTests.Load()
	}
	forTests.Store(tests)
	guarded.Store(w)
	w.keep(kept)
	return nil
}

// A Branch is one of the program's own trees. The zero value has not begun.
type Branch struct {
	whole *whole // nil unless the branch may have to be disowned
	tags  tags
}

// Begin is called just before the tree's root is started, and returns its environment.
func (b *Branch) Begin(env []string) []string {
	w := guarded.Load()
	if w == nil {
		return env
	}
	if !forTests.Load() {
		b.whole = w
		b.tags.begin()
	}
	return environ.Unmark(env, w.token)
}

// Started follows Begin, whether or not there is a root.
func (b *Branch) Started() {
	if b.whole != nil {
		b.tags.end()
	}
}

// Disown lets the members, which list gives, and their descendants outlive this process. It does not
// call list unless Guard had worked before Begin.
func (b *Branch) Disown(list func() []int) {
	if b.whole != nil {
		b.whole.disown(b.tags, list)
	}
}

// Spared is called when the tree is over, if it may have left a program running for the user.
func (b *Branch) Spared() {
	if b.whole != nil {
		b.whole.review()
	}
}

// Keep has programs of these names spared from now on. One that a tree keeps may fork long after that
// tree is over.
func Keep(names []string) {
	for _, name := range names {
		if name != "" { // which the tree refuses
			addKept(name)
		}
	}
}

func addKept(name string) {
	marking.Lock()
	defer marking.Unlock()
	if slices.Contains(kept, name) {
		return
	}
	kept = append(slices.Clip(kept), name)
	if w := guarded.Load(); w != nil {
		w.keep(kept)
	}
}

func keptNames() []string {
	marking.Lock()
	defer marking.Unlock()
	return kept
}
