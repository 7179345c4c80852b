package cgroup

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
)

func TestAdviceFitsThePlace(t *testing.T) {
	slice := fmt.Sprintf("/user.slice/user-%d.slice", os.Getuid())
	for _, c := range []struct {
		cgroup    string
		container bool
		want      string
	}{
		{"/system.slice/a.service/leaf", false, "DelegateSubgroup= in a.service"},
		{slice + "/user@1.service/app.slice/_cpu.service", false, "Delegate=yes in cpu.service"},
		{slice + "/session-1.scope", false, "systemd-run --user"},
		{"/user.slice/user-99999.slice/session-1.scope", false, "a login of this user's own"},
		{"", true, "on the container"},
		{"/system.slice/docker-1.scope", true, "on the container"},
		{"/mine", false, "cgroup v2 directory"},
	} {
		if got := advice(UnitOf(cgroupfs.Dir("/sys/fs/cgroup"+c.cgroup)), c.container); !strings.Contains(got, c.want) {
			t.Errorf("in %q: got %q, want %q", c.cgroup, got, c.want)
		}
	}
}
