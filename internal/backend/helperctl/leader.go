//go:build unix

package helperctl

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/marker"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// StartLed has start start a leader in the place of spec's program, and the leader that program.
// After an error the caller closes the backend, which ends a leader that has started.
func StartLed(ctx context.Context, spec *driver.Spec, start func(context.Context, *driver.Spec) (int, error)) (leader int, program proctable.ID, err error) {
	exe, err := executable()
	if err != nil {
		return 0, program, err
	}
	ours, theirs, err := helper.Pair()
	if err != nil {
		return 0, program, os.NewSyscallError("socketpair", err)
	}
	p := newProcess(ours)
	defer p.socket.Close()

	files := withInherited(spec.Files)
	lead := &helper.Lead{Path: spec.Path, Args: spec.Args}
	for fd, f := range files {
		if lead.Files = append(lead.Files, uintptr(fd)); f == nil {
			lead.Files[fd] = helper.Closed
		}
	}
	env := helper.Environment(helper.Leader, len(files))
	for _, entry := range spec.Env {
		if strings.HasPrefix(entry, marker.Variable+"=") {
			env = append(env, entry)
		} else {
			lead.Env = append(lead.Env, entry)
		}
	}
	files = append(files, os.NewFile(uintptr(theirs), "host"))
	leader, err = start(ctx, &driver.Spec{
		Path: exe, Args: []string{helper.Leader}, Env: environ.Dedup(env), Dir: spec.Dir, Files: files, SysProcAttr: spec.SysProcAttr,
	})
	for _, f := range files[len(spec.Files):] {
		_ = f.Close()
	}
	if err != nil {
		return 0, program, err
	}

	entry, _ := proctable.System.Lookup(leader) // if it has gone, the exchange fails
	p.ID = proctable.ID{Pid: leader, Start: entry.Start}
	var launched helper.Launched
	err = p.Exchange(ctx, func() error {
		return cmp.Or(helper.Receive(p.socket, &helper.Hello{}), helper.Send(p.socket, lead), helper.Receive(p.socket, &launched))
	})
	if err == nil && launched.Errno != 0 {
		err = &fs.PathError{Op: "fork/exec", Path: spec.Path, Err: launched.Errno}
	}
	return leader, launched.Root, err
}

// withInherited adds a copy of each next descriptor that a child would inherit, and that the
// socket would otherwise hide.
func withInherited(files []*os.File) []*os.File {
	for files = slices.Clone(files); ; {
		next := uintptr(len(files))
		if flags, err := unix.FcntlInt(next, unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			return files
		}
		fd, err := unix.FcntlInt(next, unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return files
		}
		files = append(files, os.NewFile(uintptr(fd), "inherited"))
	}
}
