// Package ondemand stands between an MCP host and the copies of a server, which it starts
// when they are needed. It knows the protocol, and nothing of processes.
//
//	State      The host's requests                   Ended by, and the next state
//	asleep     a record answers what it can          any other request: starting
//	starting   they wait, but for ping               the answer to the replayed handshake: comparing
//	comparing  they pass, up to the first call       the lists and the roots, or compareWait: running
//	running    they pass                             idleness or Reload: stopping
//	stopping   as when asleep; the open may finish   the copy's exit: asleep, or starting
//
// A copy that ends in any other way has failed. Every open request gets an error, and the next
// start is delayed.
//
// A question is a request that a record may answer: the handshake, a list, ping, the log level,
// or listening for changes of the lists. Every other request is a call, which may give the server
// state. So only the answers from before a copy's first call are recorded, and no call is sent
// twice. What a new copy is sent again is the host's setup: its handshake, log level and subscriptions.
//
// The host's ids and bytes pass unchanged. One lock guards all state, and nothing that holds it
// waits for the host or a copy.
package ondemand

import "time"

const (
	// unusedLife is how long a copy that is never called is kept, in case it is.
	unusedLife = time.Minute

	// startLimit is how long requests wait for a copy's first answer. Most hosts give a server
	// that they start no more than half of that.
	startLimit = 2 * time.Minute

	// compareWait is how long after that answer anything may hold up the first call.
	compareWait = 2 * time.Second

	// rootsWait is how long a copy has to ask for the host's roots, and then to apply them, before its
	// first call. It does not say when it has, and they may be all that confines that call.
	rootsWait = 250 * time.Millisecond

	// flushWait is how long Reload lets a copy take what was sent. One that does not read must end too.
	flushWait = 2 * time.Second

	// steadyAfter is how long a copy must run for earlier failures to be forgotten.
	steadyAfter = time.Minute

	// idleInterval is the least time between two looks at a copy that may be idle.
	idleInterval = 100 * time.Millisecond
)
