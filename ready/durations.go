package ready

import "time"

const (
	// The pause between probes grows, so that a quick server is found at once and a
	// slow one is not kept busy.
	firstPause   = 5 * time.Millisecond
	longestPause = 100 * time.Millisecond

	// dialTimeout lets a later probe try again if a connection gets no answer.
	dialTimeout = 2 * time.Second

	// hangUpWait is how long a connection must stay open to count. A proxy, such as
	// Docker's, accepts before its server does, and then hangs up.
	hangUpWait = 100 * time.Millisecond

	// strangerWait is how long a stranger may hold the port. It may be the previous
	// server, on its way out.
	strangerWait = 3 * time.Second

	// outputWait is how long a failed root's last output may take to arrive while
	// other members keep the tree from being over.
	outputWait = 200 * time.Millisecond
)
