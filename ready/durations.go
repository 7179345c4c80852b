package ready

import "time"

const (
	// The pause between probes grows, so that a quick server is found at once and a
	// slow one is not kept busy.
	firstPause   = 5 * time.Millisecond
	longestPause = 100 * time.Millisecond

	// answerWait is how long to wait, for each try that is under way, before making
	// another beside them. So there are 5 after ten seconds, and 11 after a minute.
	answerWait = time.Second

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
