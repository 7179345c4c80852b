package cgroup

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/helper"
	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/environ"
)

const (
	subtreeControl = "cgroup.subtree_control"

	delegationAdvice = "limits need a delegated cgroup, such as one from " +
		"\"systemd-run --user --scope -p Delegate=yes\""
)

// Enable makes the controllers work in parent's children. It changes parent only
// if that holds no process: with one, enabling pids or cpu would succeed, and
// make the children unusable.
func Enable(parent cgroupfs.Dir, controllers []string) error {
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
		return fmt.Errorf("%s cannot be enabled in %s, which holds processes; %s, with the host in a leaf and the empty cgroup as the driver's Parent",
			strings.Join(missing, ", "), parent, delegationAdvice)
	}
	if err := parent.Write(subtreeControl, "+"+strings.Join(missing, " +")); err != nil {
		return fmt.Errorf("%w; %s", err, delegationAdvice)
	}
	return nil
}

func noControllers(dir cgroupfs.Dir, controllers []string) error {
	return fmt.Errorf("%s lacks these controllers: %s; limits need them delegated to it, on a system that has not bound them to cgroup v1",
		dir, strings.Join(controllers, ", "))
}

// absent returns the controllers that one of dir's files does not list.
func absent(dir cgroupfs.Dir, file string, controllers []string) ([]string, error) {
	text, err := dir.Read(file)
	listed := strings.Fields(string(text))
	return slices.DeleteFunc(slices.Clone(controllers), func(c string) bool { return slices.Contains(listed, c) }), err
}

// Delegate returns a cgroup whose children can be limited. That is the process's
// own, which it first vacates for a new leaf if need be. undo puts all back.
// It is for the command; a library must not move its host.
func Delegate() (parent string, undo func(), err error) {
	own, err := Own()
	if err != nil {
		return "", nil, fmt.Errorf("%w; %s", err, delegationAdvice)
	}
	all := []string{"cpu", "memory", "pids"}
	unavailable, err := absent(own, "cgroup.controllers", all)
	if err != nil {
		return "", nil, err
	}
	if len(unavailable) == len(all) {
		return "", nil, noControllers(own, all)
	}
	if unix.Access(own.Path(subtreeControl), unix.W_OK) != nil {
		return "", nil, fmt.Errorf("%s is not writable; %s", own, delegationAdvice)
	}
	disabled, err := absent(own, subtreeControl, all)
	if err != nil || len(disabled) < len(all) { // the root cgroup may have both processes and controllers
		return string(own), func() {}, err
	}
	undo, err = vacate(own, slices.DeleteFunc(all, func(c string) bool { return slices.Contains(unavailable, c) }))
	return string(own), undo, err
}

func vacate(own cgroupfs.Dir, controllers []string) (undo func(), err error) {
	pids, err := own.OwnPids()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(pids, isStranger) {
		return nil, fmt.Errorf("other processes share %s; %s", own, delegationAdvice)
	}
	leaf := cgroupfs.Dir(own.Path("proctree-host-" + environ.NewToken()))
	if err := os.Mkdir(string(leaf), 0o755); err != nil {
		return nil, fmt.Errorf("%w; %s", err, delegationAdvice)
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
	return pid != os.Getpid() && (entry.Parent != os.Getpid() || !helper.IsName(entry.Name))
}
