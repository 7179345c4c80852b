package reaper

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/goproctree/go-proctree/backends/reaper/internal/stub"
	"github.com/goproctree/go-proctree/internal/backend/child"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/helperctl"
)

var errNoStub = errors.New("the tree needs its helper from the start")

// A precedent is a tree that began with a helper, and has ended. Later trees can
// begin with a stub: the host evidently runs commands, which is worth the guard
// that stubs need, and its executable works as a helper.
type precedent struct {
	hostFiles, rootFiles syscall.Rlimit // the limits on open files at the time
}

var latest atomic.Pointer[precedent]

func openFilesLimit() (limit syscall.Rlimit) {
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return limit
}

// startLazily has a stub start the root. With errNoStub, nothing has been started.
func (b *tree) startLazily(ctx context.Context, launch *helper.Launch) (int, error) {
	earlier := latest.Load()
	if !stub.Supported || !stub.Honours(&launch.Attr) || earlier == nil || earlier.hostFiles != openFilesLimit() ||
		!threadsToSpare() || proctable.HidesClones() {
		return 0, errNoStub
	}
	entry := helperctl.OpenEntry(ctx)
	if entry == nil {
		return 0, errNoStub
	}
	plan := &stub.Plan{Launch: launch, Birth: entry.Birth}
	if earlier.rootFiles != earlier.hostFiles {
		plan.OpenFiles = &earlier.rootFiles
	}
	before := proctable.Now()
	started, err := stub.Start(plan)
	if err != nil {
		entry.Close()
		return 0, errNoStub
	}
	process := helperctl.NewProcess(started.Pid, started.Socket)
	process.AfterReap = sync.OnceFunc(func() {
		entry.Close()
		runtime.KeepAlive(started)
	})
	b.entry = entry
	root, err := awaitRoot(ctx, process, started, before)
	if errno, failed := err.(syscall.Errno); failed { //nolint:errorlint // the program's is bare
		return 0, child.ExecError(launch.Path, errno)
	}
	if err == nil {
		b.follow(process, root, started)
	}
	return root.Pid, err
}

// awaitRoot completes the process's ID, and returns the root's. If it fails, it has
// ended the process.
func awaitRoot(ctx context.Context, process *helperctl.Process, started *stub.Stub, before proctable.Moment) (root proctable.ID, err error) {
	self, lookupErr := proctable.Newborn(started.Pid, before)
	if lookupErr == nil {
		process.ID = self.ID
	}
	// One byte comes, or the end of a stub that has started nothing.
	var signal [1]byte
	if process.FD().ReadableSoon() {
		_, _ = process.FD().Read(signal[:])
	} else if err := process.Exchange(ctx, func() error { return ignoreEOF(process.Socket().Read(signal[:])) }); err != nil {
		return root, abort(process, err)
	}
	pid, errno := started.Root()
	switch {
	case errno != 0:
		_ = process.Exchange(ctx, func() error { return ignoreEOF(process.Socket().Read(signal[:])) }) // it reaps the failed root first
		process.End()
		return root, errno
	case pid == 0:
		process.End()
		return root, errNoStub
	case lookupErr != nil && !proctable.Gone(lookupErr):
		return root, abort(process, os.NewSyscallError("reading the helper's identity", lookupErr))
	}
	// The stub may have reaped the root by now, and then its number proves nothing.
	if entry, err := proctable.Newborn(pid, before); err == nil && (entry.Start == self.Start || entry.Parent == started.Pid || entry.Hidden()) {
		return entry.ID, nil
	}
	return proctable.ID{Pid: pid, Start: self.Start}, nil
}

func ignoreEOF(_ int, err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// awaitHandover waits until the stub has ended, or has become the helper.
func (b *tree) awaitHandover(started *stub.Stub) helperState {
	var hello helper.Hello
	if helper.Receive(b.helper.Socket(), &hello) != nil || hello.Declined {
		return b.stubGone(started)
	}
	b.helper.AfterReap()
	return rootRunning
}

func (b *tree) stubGone(started *stub.Stub) helperState {
	if report := started.Reaped(); report != nil {
		b.helper.Reap()
		return b.helper.advance(allReaped, report)
	}
	if b.Live() {
		latest.Store(nil) // the next tree shows whether a helper can still start
	}
	return b.helper.advance(helperLost, nil)
}
