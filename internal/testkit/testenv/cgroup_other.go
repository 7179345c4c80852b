//go:build !linux

package testenv

import (
	"errors"
	"os/exec"
)

// Start fails: only Linux has cgroups.
func (*Cgroup) Start(*exec.Cmd) error { return errors.ErrUnsupported }
