//go:build !linux && !darwin && !windows

package ports

import "errors"

func on(uint16) ([]Listener, error) { return nil, errors.ErrUnsupported }
func of([]int) ([]Listener, error)  { return nil, errors.ErrUnsupported }
