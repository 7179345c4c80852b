//go:build !linux

package exec

import "os"

// An openFile cannot be looked for in other processes here.
type openFile struct{}

func identify(*os.File) openFile { return openFile{} }

func (openFile) mayBeHeldBy(int) bool { return true }
