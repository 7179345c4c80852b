package mcpstdio

import "time"

// Defaults of the durations that a caller can set.
const (
	defaultExitWait   = 10 * time.Second       // enough for a server to save its state
	defaultDelay      = 500 * time.Millisecond // a single crash is hardly noticed
	defaultMaxDelay   = 30 * time.Second       // a server that keeps crashing costs little
	defaultResetAfter = time.Minute            // longer than a start that fails slowly
)

// The back-off of a server on demand is short, since a request is waiting for it.
const (
	demandDelay    = 250 * time.Millisecond
	demandMaxDelay = 5 * time.Second
)

const (
	// exitLag is how long after a pipe breaks we wait for the exit that would
	// explain it. A dying process closes its files before its status is known.
	exitLag = 2 * time.Second

	// writeWait is how long Close lets a Write go on, so that the server's last
	// message is whole. A server that does not read must not delay its own end.
	writeWait = 2 * time.Second

	// roomWait is how long a server may be held up by a log writer that is a whole
	// backlog behind. It lets a writer that is merely busy lose nothing.
	roomWait = 250 * time.Millisecond

	// flushWait is how long Close waits for the log writers, which may be blocked
	// for ever, to take what is left.
	flushWait = 500 * time.Millisecond

	// hangUpLag is how soon after closing its Conn a function returns if it meant to
	// close it. One that runs on has had the Conn closed under it.
	hangUpLag = time.Second

	// loginTimeout bounds the login shell, whose start-up files may wait for input.
	loginTimeout = 10 * time.Second

	// loginGrace is short, as interactive shells ignore SIGTERM.
	loginGrace = 200 * time.Millisecond
)
