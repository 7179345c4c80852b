package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/members"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/environ"
)

const subtreeControl = "cgroup.subtree_control"

// Enable makes the controllers work in parent's children. It changes parent only
// if that holds no process: with one, enabling pids or cpu would succeed, and
// make the children unusable.
func Enable(parent cgroupfs.Dir, controllers []string) error {
	if err := UnitOf(parent).CheckDelegated(); err != nil {
		return err
	}
	missing, err := absent(parent, subtreeControl, controllers)
	if err != nil || len(missing) == 0 {
		return err
	}
	unavailable, err := absent(parent, "cgroup.controllers", missing)
	if err != nil {
		return err
	}
	if len(unavailable) > 0 {
		return noControllers(parent, unavailable)
	}
	if pids, err := parent.OwnPids(); err != nil {
		return err
	} else if len(pids) > 0 {
		return fmt.Errorf("%s cannot be enabled in %s, which holds processes: keep the host in a leaf, and make the empty cgroup the driver's Parent",
			strings.Join(missing, ", "), parent)
	}
	return parent.Write(subtreeControl, "+"+strings.Join(missing, " +"))
}

func noControllers(dir cgroupfs.Dir, controllers []string) error {
	return fmt.Errorf("%s lacks these controllers: %s (not delegated to it, or bound to cgroup v1)", dir, strings.Join(controllers, ", "))
}

// absent returns the controllers that one of dir's files does not list.
func absent(dir cgroupfs.Dir, file string, controllers []string) ([]string, error) {
	text, err := dir.Read(file)
	listed := strings.Fields(string(text))
	return slices.DeleteFunc(slices.Clone(controllers), func(c string) bool { return slices.Contains(listed, c) }), err
}

// hostLeaf begins the name of the cgroup that Delegate moves the process to.
const hostLeaf = "proctree-host-"

// Delegate returns a cgroup whose children can be limited. That is own, the
// process's, which it first vacates for a new leaf if need be, or else the one
// above if own is such a leaf already. undo puts all back.
func Delegate(own cgroupfs.Dir) (parent cgroupfs.Dir, undo func(), err error) {
	unit := UnitOf(own)
	if err := unit.CheckDelegated(); err != nil {
		return "", nil, err
	}
	above, name := cgroupfs.Dir(path.Dir(string(own))), path.Base(string(own))
	if strings.HasPrefix(name, hostLeaf) {
		return above, func() {}, nil
	}
	undo, err = prepare(own)
	// A DelegateSubgroup has no controllers at first. Another tree's cgroup must
	// keep the trees of its members inside it.
	if err != nil && Unit(above) == unit && !strings.HasPrefix(name, "proctree-") {
		return above, func() {}, nil
	}
	return own, undo, err
}

func prepare(own cgroupfs.Dir) (undo func(), err error) {
	all := []string{"cpu", "memory", "pids"}
	unavailable, err := absent(own, "cgroup.controllers", all)
	if err != nil {
		return nil, err
	}
	if len(unavailable) == len(all) {
		return nil, noControllers(own, all)
	}
	if unix.Access(own.Path(subtreeControl), unix.W_OK) != nil {
		return nil, fmt.Errorf("%s is not writable", own)
	}
	disabled, err := absent(own, subtreeControl, all)
	if err != nil || len(disabled) < len(all) { // the root cgroup may have both processes and controllers
		return func() {}, err
	}
	return vacate(own, slices.DeleteFunc(all, func(c string) bool { return slices.Contains(unavailable, c) }))
}

func vacate(own cgroupfs.Dir, controllers []string) (undo func(), err error) {
	pids, err := own.OwnPids()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(pids, isStranger) {
		return nil, fmt.Errorf("other processes share %s", own)
	}
	leaf := cgroupfs.Dir(own.Path(hostLeaf + environ.NewToken()))
	if err := Make(leaf); err != nil {
		return nil, err
	}
	undo = func() {
		_ = own.Write(subtreeControl, "-"+strings.Join(controllers, " -"))
		_ = leaf.MoveAll(own)
		_ = leaf.Remove()
	}
	for _, pid := range pids {
		err = errors.Join(err, leaf.Write("cgroup.procs", strconv.Itoa(pid)))
	}
	if err == nil {
		err = Enable(own, controllers)
	}
	if err != nil {
		undo()
		return nil, err
	}
	return undo, nil
}

// isStranger is false for this process and its helpers.
func isStranger(pid int) bool {
	entry, _ := proctable.System.Lookup(pid)
	return pid != os.Getpid() && (entry.Parent != os.Getpid() || !members.IsHelper(entry))
}
