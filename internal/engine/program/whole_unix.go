//go:build darwin || freebsd || linux || netbsd || openbsd

package program

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/backend/scanning"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/stop"
	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/internal/terminal"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// whole is the guarded tree. On Linux it is scanned only to disown a branch, and when the host has died.
type whole struct {
	token string
	tree  *members.Tree
	guard *helperctl.Guard

	informing sync.Mutex // keeps the news for the guard in order
}

func guard() (*whole, error) {
	if err := helperctl.Check(); err != nil {
		return nil, err
	}
	tree, err := newTree()
	if err != nil {
		return nil, err
	}
	host := tree.Program().Host
	signature := fmt.Sprintf("-%d-%d", host.Pid, host.Start)
	dropFormerMarks(signature)
	tree.Token, tree.Stamp = environ.NewToken()+signature, proctable.NewStamp(proctable.ProgramNumber(rand.Uint64()))
	if tree.Stamp == 0 && proctable.OS == "linux" {
		return nil, errors.New("they are known by their limit on file locks, which has a hard limit here, or may not be set")
	}
	cfg := driver.Config{Require: driver.Guarantees{DiesWithHost: true}, Grace: stop.Grace, Linger: stop.Linger}
	w := &whole{token: tree.Token, tree: tree}
	if w.guard, err = helperctl.OpenGuard(cfg, syscall.SIGTERM); err != nil {
		return nil, err
	}
	err = w.guard.Set(context.Background(), func(watch *helper.Watch) {
		watch.Token, watch.Stamp, watch.Program, watch.Fate = tree.Token, tree.Stamp, tree.Program(), Fate()
	})
	if err != nil {
		w.guard.Close()
		return nil, err
	}
	w.stampSelf()
	swapToken(func(string) bool { return false }, w.token)
	scanning.FollowForks(tree, os.Getpid(), w.inform)
	return w, nil
}

// dropFormerMarks is for a program that has run itself again by exec. The guard of its earlier self
// keeps what that had started, but must not take what this one starts, or releases.
func dropFormerMarks(signature string) {
	former := swapToken(func(token string) bool { return strings.HasSuffix(token, signature) }, "")
	if stamp := ownStamp(); former != "" && stamp != 0 {
		setOwnStamp(stamp.Without(stamp))
	}
}

// newTree returns a tree of what is started from now on, with no marks yet.
func newTree() (*members.Tree, error) {
	if err := proctable.Check(); err != nil {
		return nil, err
	}
	if listed, err := proctable.Whole(); err != nil || !listed {
		return nil, errors.New("a sandbox hides the process table")
	}
	self, err := proctable.System.Lookup(os.Getpid())
	if err != nil {
		return nil, os.NewSyscallError("reading this process's identity", err)
	}
	table, since, err := proctable.FromNow()
	return members.OfProgram(table, members.Program{Host: self.ID, Since: since}), os.NewSyscallError("listing processes", err)
}

// Fate is that of commands which were written for os/exec, and so are usually in the host's job.
func Fate() stop.Fate {
	f := stop.Fate{SurvivesExec: true, Interrupted: stop.Interrupted, OnTerminal: terminal.Present()}
	if proctable.OS == "linux" || proctable.OS == "darwin" { // the others do not show handlers
		f.Job = syscall.Getpgrp()
	}
	return f
}

// stampSelf keeps what this process bears at that moment, since its own host may just have changed it.
func (w *whole) stampSelf() {
	if stamp := w.tree.Stamp; stamp != 0 && !stamp.Covers(ownStamp()) {
		setOwnStamp(proctable.NewStamp(stamp.Number()))
	}
}

func (w *whole) keep(names []string) {
	w.guard.Update(func(watch *helper.Watch) { watch.Policy.Keep.Names = names })
	w.inform()
}

func (w *whole) disown(t tags, list func() []int) {
	w.tree.Disown(list)
	if t.first != 0 {
		w.informing.Lock()
		children := w.tree.DisownStamps(members.Stamps{First: t.first, Last: t.last})
		w.guard.Update(func(watch *helper.Watch) { watch.Members = children })
		w.informing.Unlock()
	}
	w.inform()
}

// review has nothing to do: the guard looks for spared programs when the time comes.
func (*whole) review() {}

func (w *whole) inform() {
	w.informing.Lock()
	defer w.informing.Unlock()
	program, ancestors := w.tree.Program(), w.tree.Ancestors()
	w.guard.Update(func(watch *helper.Watch) { watch.Program, watch.Ancestors = program, ancestors })
	if forTests.Load() {
		w.guard.Rest()
	}
}
