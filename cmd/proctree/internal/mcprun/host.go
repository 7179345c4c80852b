package mcprun

// hostExit returns a channel that is closed when the host exits, if the system
// says who that is. The end of stdin does not tell, since a worker that the host
// forked may hold it open. Nor does our parent's exit, since that may be a
// launcher. The host is the process at the other end of stdin.
func hostExit() <-chan struct{} {
	exited := make(chan struct{})
	go func() {
		if pid := findHost(); pid > 0 && awaitExit(pid) {
			close(exited)
		}
	}()
	return exited
}
