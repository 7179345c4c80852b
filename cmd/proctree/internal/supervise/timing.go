package supervise

import "time"

// MinSettle is the least time between the root's exit and the release of its
// leftovers. In it we learn whether a Ctrl-C ended the root, and so none should be kept.
const MinSettle = 100 * time.Millisecond

// Bounds on a wait for someone else.
const (
	// printTimeout is how long a blocked stderr can delay a timeout's stop.
	printTimeout = time.Second
	// keyCopyWindow is how long after a key that began no grace a wrapper around us,
	// such as npm, may still pass its own copy on.
	keyCopyWindow = time.Second
)

// How often we look for what nothing announces.
const (
	// promptInterval: a REPL's prompt after a Ctrl-C. A person may soon press the key again.
	promptInterval = 20 * time.Millisecond
	// screenInterval: a new size on Windows, which has no SIGWINCH, and our return to the foreground.
	screenInterval = 250 * time.Millisecond
)
