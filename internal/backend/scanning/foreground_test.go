//go:build unix

package scanning_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/goproctree/go-proctree/backends/pgroup"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

func TestForegroundIsTrackedOnlyWithAGroupOrAStamp(t *testing.T) {
	for _, ownGroup := range []bool{false, true} {
		run := func(require proctree.Guarantees) (*proctree.Result, error) {
			cmd := proctree.Command("true")
			cmd.Options = proctree.Options{Drivers: []proctree.Driver{pgroup.Driver{}}, Foreground: true, Require: require}
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: ownGroup}
			err := cmd.Run()
			return cmd.Result(), err
		}
		want := ownGroup || proctable.OS == "linux"
		if result, err := run(proctree.Guarantees{}); err != nil || result.Guarantees.Tracked != want {
			t.Errorf("own group %v: %+v, %v", ownGroup, result, err)
		}
		if _, err := run(proctree.Guarantees{Tracked: true}); errors.Is(err, driver.ErrUnavailable) == want {
			t.Errorf("own group %v, requiring Tracked: %v", ownGroup, err)
		}
	}
}
