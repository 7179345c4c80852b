//go:build !linux

package main

import (
	"errors"
	"os"
	"syscall"
)

func systemFaults() []fault { return nil }

func ownGroup() *syscall.SysProcAttr   { return nil }
func signalGroup(int, os.Signal) error { return errors.ErrUnsupported }
