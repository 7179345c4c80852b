//go:build unix

package reload

import (
	"os"
	"syscall"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// listen catches the signal. Unlike ignoring or blocking it, that does not pass to a child.
func listen(deliver func()) {
	caught := make(chan os.Signal, 1)
	signals.Reserve(caught, syscall.SIGUSR1)
	go func() {
		for range caught {
			deliver()
		}
	}()
}

func send(pid int, isWrapper func() bool) error {
	e, err := proctable.System.Lookup(pid)
	switch {
	case err != nil:
	case e.Dead, !isWrapper():
		return os.ErrProcessDone
	case (proctable.OS == "linux" || proctable.OS == "darwin") && !e.Caught.Has(syscall.SIGUSR1):
		return nil // it is only starting, so it has no server, and the signal would kill it
	default:
		err = proctable.System.Signal(e.ID, syscall.SIGUSR1)
	}
	if proctable.Gone(err) {
		return os.ErrProcessDone
	}
	return err
}
