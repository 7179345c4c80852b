// Package reload carries the request of "mcp restart" to an on-demand wrapper: SIGUSR1 on
// Unix, and a named event on Windows.
package reload

// Requests returns the requests that this process gets from now on. Those that come together
// may merge. Call it once, and before signals.CatchEnd, to which SIGUSR1 is otherwise a
// request to end.
func Requests() <-chan struct{} {
	requests := make(chan struct{}, 1)
	listen(func() {
		select {
		case requests <- struct{}{}:
		default:
		}
	})
	return requests
}

// Send takes the identity of process pid, and sends that very process a request if isWrapper
// then vouches for it: the signal would end any but an on-demand wrapper. It returns
// os.ErrProcessDone if the process has gone, or isWrapper says no.
func Send(pid int, isWrapper func() bool) error { return send(pid, isWrapper) }
