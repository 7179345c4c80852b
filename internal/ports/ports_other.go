//go:build !linux && !darwin && !windows

package ports

import "errors"

func on(uint16) ([]socket, error) { return nil, errors.ErrUnsupported }
func of([]int) ([]socket, error)  { return nil, errors.ErrUnsupported }
