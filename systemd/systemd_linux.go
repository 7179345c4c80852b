package systemd

import (
	"context"
	"fmt"
	"time"

	"github.com/goproctree/go-proctree/internal/backend/cgroup"
	"github.com/goproctree/go-proctree/internal/early/cgroupfs"
	"github.com/goproctree/go-proctree/internal/early/wait"
	"github.com/goproctree/go-proctree/internal/environ"
)

// busTimeout bounds all dealings with systemd. It is D-Bus's customary timeout.
const busTimeout = 25 * time.Second

func delegate(ctx context.Context) (parent string, undo func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	own, err := cgroup.Own()
	if err != nil {
		return "", nil, cgroup.Advise(err)
	}
	dir, undo, err := delegateInPlace(ctx, own)
	if err == nil {
		return string(dir), undo, nil
	}
	// Below the scope itself, the host is in a cgroup that someone meant it to stay in.
	if unit := cgroup.UnitOf(own); !unit.IsOwnScope() || cgroupfs.Dir(unit) != own {
		return "", nil, cgroup.Advise(err)
	}
	if own, err = enterScope(ctx); err != nil {
		return "", nil, fmt.Errorf("asking the user's systemd for a scope: %w", err)
	}
	dir, undo, err = cgroup.Delegate(own)
	return string(dir), undo, err
}

func delegateInPlace(ctx context.Context, own cgroupfs.Dir) (cgroupfs.Dir, func(), error) {
	if unit := cgroup.UnitOf(own); unit.OfUserManager() {
		// If the manager cannot be asked, a limit that it takes back is still reported.
		if delegated, err := isDelegated(ctx, unit.Name()); err == nil && !delegated {
			return "", nil, unit.NotDelegated()
		}
	}
	return cgroup.Delegate(own)
}

// enterScope moves the process to a new, delegated scope, and returns its cgroup.
func enterScope(ctx context.Context) (cgroupfs.Dir, error) {
	name := "proctree-" + environ.NewToken() + ".scope"
	if err := startScope(ctx, name); err != nil {
		return "", err
	}
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) { // systemd answers first, and acts later
		if own, err := cgroup.Own(); err != nil || cgroup.UnitOf(own).Name() == name {
			return own, err
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return "", fmt.Errorf("the process was not moved to %s: %w", name, err)
		}
	}
}
