package supervise

import "time"

// MinSettle is the least time between the root's exit and the release of its
// leftovers. In it we learn whether a Ctrl-C ended the root, and so none should be kept.
const MinSettle = 100 * time.Millisecond

// Bounds on a wait for someone else.
const (
	// printTimeout is how long a blocked stderr can delay a timeout's stop.
	printTimeout = time.Second
	// listenerTimeout is for a [KeyListener] that someone has stopped.
	listenerTimeout = 2 * time.Second
	// keyCopyWindow is how long after a key that began no grace a wrapper around us,
	// such as npm, may still pass its own copy on.
	keyCopyWindow = time.Second
	// restoreTimeout is for members to put the terminal in order and stop by
	// themselves, before they are suspended.
	restoreTimeout = 500 * time.Millisecond
	// suspendTimeout is for a member that cannot be suspended, as in a slow read of a disk.
	suspendTimeout = 2 * time.Second
	// deathTimeout is for another thread to take the signal that ends this process.
	deathTimeout = time.Second
)

// How often we look for what nothing announces.
const (
	// promptInterval: a REPL's prompt after a Ctrl-C. A person may soon press the key again.
	promptInterval = 20 * time.Millisecond
	// restoreInterval: the job's having stopped, which the shell's prompt waits for.
	restoreInterval = 5 * time.Millisecond
	// jobInterval: a member below the root that has stopped for the terminal. Each look is a scan.
	jobInterval = 500 * time.Millisecond
	// screenInterval: a new size on Windows, which has no SIGWINCH, and our return to the foreground.
	screenInterval = 250 * time.Millisecond
	// inputInterval: the tree's having read all that --pty typed, once stdin has ended.
	inputInterval = 50 * time.Millisecond
)
