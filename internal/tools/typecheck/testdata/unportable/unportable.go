// Package unportable builds only for Unix, so typecheck must refuse it elsewhere.
package unportable

import "syscall"

func group() int { return syscall.Getpgrp() }
