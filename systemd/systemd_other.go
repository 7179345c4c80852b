//go:build !linux

package systemd

import (
	"context"
	"errors"
)

func delegate(context.Context) (parent string, undo func(), err error) {
	return "", nil, errors.New("only Linux has cgroups")
}
