package backend

import "syscall"

// NullSignal is never sent here.
const NullSignal = syscall.Note("")

// Shortage is never known here.
func Shortage(error) bool { return false }

// Plan 9 has no wait status.
type statusReporter interface{}
