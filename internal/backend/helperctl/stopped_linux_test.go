package helperctl_test

import (
	"context"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goproctree/go-proctree/internal/backend/helperctl"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/testkit/testenv"
	"github.com/goproctree/go-proctree/internal/testkit/witness"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// The guard is stopped again while it reads more than its socket holds.
func TestGuardStoppedTwice(t *testing.T) {
	if !testenv.InOwnProcess(t) {
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), witness.Patience)
	defer cancel()
	guard, err := helperctl.OpenGuard(driver.Config{}, syscall.SIGTERM)
	if err == nil {
		err = guard.Set(ctx, func(*helper.Watch) {})
	}
	if err != nil {
		t.Fatal(err)
	}
	defer guard.Close()
	pid := guards(t)[0].Pid
	var stopper sync.WaitGroup
	defer stopper.Wait()
	stopper.Go(func() {
		for began := time.Now(); time.Since(began) < 500*time.Millisecond; time.Sleep(100 * time.Microsecond) {
			_ = syscall.Kill(pid, syscall.SIGSTOP)
		}
	})
	if err := guard.Set(ctx, func(w *helper.Watch) { w.Token = strings.Repeat("x", 4<<20) }); err != nil {
		t.Error(err)
	}
	if now := guards(t); len(now) != 1 || now[0].Pid != pid {
		t.Errorf("guard %d was given up on for %v", pid, now)
	}
}
