package mcprun

import (
	"context"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/winproc"
)

// findHost returns the process that made the pipe that is stdin, or 0.
func findHost() int {
	var pid uint32
	if err := windows.GetNamedPipeServerProcessId(windows.Stdin, &pid); err != nil {
		return 0
	}
	return int(pid)
}

// awaitExit waits for a process to exit. It reports false if it cannot watch it.
func awaitExit(pid int) bool {
	host, err := winproc.Open(pid)
	if err != nil {
		return false
	}
	defer host.Close()
	return host.Alive() && host.Wait(context.Background()) == nil
}
