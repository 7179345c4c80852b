package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/procinfo"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// A journal is a Logger that passes lines to the caller's, in order but in the
// background, so that one that blocks holds up neither a start nor a kill.
type journal struct {
	logger driver.Logger // may be nil

	mu     sync.Mutex
	logged <-chan struct{} // closed when the latest line is out
}

func (j *journal) Debug(msg string, args ...any) { j.add(driver.Logger.Debug, msg, args) }
func (j *journal) Info(msg string, args ...any)  { j.add(driver.Logger.Info, msg, args) }
func (j *journal) Warn(msg string, args ...any)  { j.add(driver.Logger.Warn, msg, args) }
func (j *journal) Error(msg string, args ...any) { j.add(driver.Logger.Error, msg, args) }

func (j *journal) add(level func(driver.Logger, string, ...any), msg string, args []any) {
	if j.logger == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	previous := j.logged
	j.logged = wait.Go(func() {
		if previous != nil {
			<-previous
		}
		level(j.logger, msg, args...)
	})
}

// flush gives the lines so far a moment to get out, unless ctx ends.
func (j *journal) flush(ctx context.Context) {
	j.mu.Lock()
	logged := j.logged
	j.mu.Unlock()
	if logged != nil {
		ctx, cancel := context.WithTimeout(ctx, callerLimit)
		defer cancel()
		_ = wait.For(ctx, logged)
	}
}

// names lists processes by the programs that they run. A process's own name is
// not for the log: some, such as npm, put their arguments in it.
func (j *journal) names(processes []Process) string {
	if j.logger == nil {
		return ""
	}
	processes = slices.Clone(processes)
	for i, p := range processes {
		processes[i].Name = procinfo.Program(procinfo.Info(p))
	}
	return joinProcesses(processes)
}

// rootCause strips an error of its context, which may name a process.
func rootCause(err error) error {
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		err = cause
	}
	return err
}
