// Package program holds, as one tree, all that this program starts by any means.
//
// [Guard] ends that tree with the program, and a [Span] lists the part that was started in some
// stretch of time. Neither has a say in how a command is started, so both go by what a child
// inherits from this process: its marker and stamp on Unix, and its job on Windows.
//
// The program's own trees are inside the guarded one, but keep their own fates. They never get its
// marker, and [Disown] takes out those that are to live on. The guard does that for the rest
// when the host has died.
package program

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/goproctree/go-proctree/internal/environ"
)

var (
	// marking is held to change what this process hands down.
	marking sync.Mutex

	guarded atomic.Pointer[whole] // nil until Guard has worked
)

// Guard has all that is started from now on end with this process. On Unix, unless attend is set
// in some call, a helper that dies is not replaced, which would take a goroutine.
func Guard(attend bool) error {
	marking.Lock()
	defer marking.Unlock()
	if w := guarded.Load(); w != nil {
		w.attend(attend)
		return nil
	}
	w, err := guard()
	if err != nil {
		return fmt.Errorf("proctree: cannot end this program's processes with it: %w", err)
	}
	w.attend(attend)
	guarded.Store(w)
	return nil
}

// Disown lets the processes that list gives, and their descendants, outlive this one. It does not
// call list unless Guard has worked.
func Disown(list func() []int) {
	if w := guarded.Load(); w != nil {
		w.disown(list)
	}
}

// Unmark returns the environment for one of the program's own trees.
func Unmark(env []string) []string {
	if w := guarded.Load(); w != nil {
		return environ.Unmark(env, w.token)
	}
	return env
}
