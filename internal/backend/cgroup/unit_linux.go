package cgroup

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
)

// A Unit is the cgroup of a systemd service or scope. It is empty for none.
type Unit cgroupfs.Dir

// UnitOf returns the innermost unit that dir is in.
func UnitOf(dir cgroupfs.Dir) Unit {
	for p := string(dir); len(p) > 1; p = path.Dir(p) {
		if extension := path.Ext(p); extension == ".service" || extension == ".scope" {
			return Unit(p)
		}
	}
	return ""
}

// Name returns systemd's name for u. An underscore escapes a cgroup's name.
func (u Unit) Name() string { return strings.TrimPrefix(path.Base(string(u)), "_") }

// IsService reports whether u is a service.
func (u Unit) IsService() bool { return path.Ext(string(u)) == ".service" }

// IsOwnScope reports whether u is a scope of this user's, as a login is.
func (u Unit) IsOwnScope() bool {
	return !u.IsService() && strings.Contains(string(u), fmt.Sprintf("/user-%d.slice/", os.Getuid()))
}

// OfUserManager reports whether u belongs to a user's systemd, not the system's.
func (u Unit) OfUserManager() bool { return strings.Contains(path.Dir(string(u)), "/user@") }

// CheckDelegated refuses a unit that shows no sign of delegation. Root may write
// there all the same, but systemd takes the controllers back at its next reload.
// Every unit of a user's manager passes, since only that manager can tell.
func (u Unit) CheckDelegated() error {
	var stat unix.Stat_t
	if u == "" || u.OfUserManager() || unix.Stat(string(u), &stat) == nil && stat.Uid != 0 {
		return nil
	}
	for _, attribute := range []string{"user.delegate", "trusted.delegate"} {
		if _, err := unix.Getxattr(string(u), attribute, nil); err == nil {
			return nil
		}
	}
	return u.NotDelegated()
}

// NotDelegated returns the refusal of a unit without Delegate=yes.
func (u Unit) NotDelegated() error {
	return fmt.Errorf("systemd has not delegated the cgroup of %s", u.Name())
}

// Advise adds to a refusal of limits what can be done about it from here.
func Advise(refusal error) error {
	own, _ := Own() // with none, there is no unit
	return fmt.Errorf("%w; %s", refusal, advice(UnitOf(own), inContainer()))
}

func advice(u Unit, inContainer bool) string {
	switch {
	case u.IsService() && !u.OfUserManager():
		return "limits need Delegate=yes and DelegateSubgroup= in " + u.Name()
	case u.IsService():
		return "limits need Delegate=yes in " + u.Name() + `, or a run under "systemd-run --user --scope -p Delegate=yes"`
	case inContainer:
		return "a container has no cgroup to give, so set the limits on the container"
	case u.IsOwnScope():
		return `limits need a delegated cgroup, such as one from "systemd-run --user --scope -p Delegate=yes"`
	case u != "":
		return "limits need a login of this user's own, or a unit with Delegate=yes"
	}
	return "limits need a delegated cgroup v2 directory as the tree's parent"
}

func inContainer() bool {
	exists := func(file string) bool { return unix.Access(file, unix.F_OK) == nil }
	return os.Getenv("KUBERNETES_SERVICE_HOST") != "" || slices.ContainsFunc([]string{"/.dockerenv", "/run/.containerenv"}, exists)
}
