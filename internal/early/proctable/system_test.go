//go:build unix

package proctable

import (
	"errors"
	"math"
	"syscall"
	"testing"
)

// recorder stands in for the kernel: these targets must never reach a real one.
type recorder struct {
	Table
	sent int
}

func (r *recorder) Signal(ID, syscall.Signal) error       { r.sent++; return nil }
func (r *recorder) SignalGroup(int, syscall.Signal) error { r.sent++; return nil }

func TestForbiddenTargets(t *testing.T) {
	kernel := new(recorder)
	table := guarded{kernel}
	for _, target := range []int{0, 1, -1, -4242, math.MinInt, syscall.Getpid()} {
		if err := table.Signal(ID{Pid: target}, 0); !errors.Is(err, ErrForbidden) {
			t.Errorf("process %d: %v", target, err)
		}
		if err := table.SignalGroup(target, 0); !errors.Is(err, ErrForbidden) {
			t.Errorf("group %d: %v", target, err)
		}
	}
	if err := table.SignalGroup(syscall.Getpgrp(), 0); !errors.Is(err, ErrForbidden) {
		t.Errorf("our own group: %v", err)
	}
	if kernel.sent != 0 {
		t.Errorf("%d signals got through", kernel.sent)
	}
	other := syscall.Getpid() + syscall.Getpgrp() + 1
	if err := errors.Join(table.Signal(ID{Pid: other}, 0), table.SignalGroup(other, 0)); err != nil || kernel.sent != 2 {
		t.Errorf("an ordinary target got %d of 2 signals: %v", kernel.sent, err)
	}
}
