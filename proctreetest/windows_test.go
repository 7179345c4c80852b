//go:build windows

package proctreetest

import (
	"syscall"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

func removeStamp(int) {}

func TestAChildMayStillBreakAway(t *testing.T) {
	r := play(t, false, func(t *testing.T) {
		breakAway := func() error {
			cmd := fixture.Command()
			cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_BREAKAWAY_FROM_JOB}
			return cmd.Run()
		}
		if breakAway() != nil {
			t.Skip("an outer job forbids it")
		}
		FailOnLeaks(t)
		must(t, breakAway())
	})
	if r != nil {
		r.wantFailed(false)
	}
}
