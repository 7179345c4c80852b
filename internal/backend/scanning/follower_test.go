//go:build unix

package scanning

import (
	"errors"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/proctable"
)

// loneTable holds one process, and answers each signal to it with reply.
type loneTable struct {
	proctable.Table
	reply     error
	continued int
}

var lone = proctable.Entry{ID: proctable.ID{Pid: 1 << 24, Start: 1}, Stopped: true}

func (*loneTable) Lookup(int) (proctable.Entry, error) { return lone, nil }

func (*loneTable) Scan(proctable.Query) (proctable.Snapshot, error) {
	return proctable.Snapshot{Entries: []proctable.Entry{lone}}, nil
}

func (l *loneTable) Signal(_ proctable.ID, sig syscall.Signal) error {
	if sig == syscall.SIGCONT {
		l.continued++
	}
	return l.reply
}

func follow(table *loneTable) *Follower {
	f := new(Follower)
	f.Tree.Table, f.Tree.Root = table, lone.ID
	f.MarkStarted(nil)
	return f
}

func TestLetGoOfAMemberWeMayNotSignal(t *testing.T) {
	f := follow(&loneTable{reply: syscall.EPERM})
	if err := f.Suspend(t.Context()); err == nil {
		t.Error("Suspend succeeded")
	}
	if err := f.LetGo(); err != nil || f.Live() {
		t.Errorf("LetGo() = %v, and Live() = %v", err, f.Live())
	}
}

func TestLetGoWakesNobodyAfterResume(t *testing.T) {
	table := new(loneTable)
	f := follow(table)
	if err := errors.Join(f.Suspend(t.Context()), f.Resume(), f.LetGo()); err != nil || table.continued != 1 {
		t.Errorf("got %v and %d SIGCONT, want Resume's alone", err, table.continued)
	}
}
