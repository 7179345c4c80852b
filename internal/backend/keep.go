//go:build darwin || freebsd || linux || netbsd || openbsd || windows

package backend

import (
	"github.com/goproctree/go-proctree/internal/early/known"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Keep returns the programs that cfg spares.
func Keep(cfg driver.Config) known.Keep { return known.Keep{Names: cfg.Keep, Nothing: cfg.KeepNothing} }
