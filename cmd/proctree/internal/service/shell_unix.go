//go:build unix

package service

import "github.com/goproctree/go-proctree/proctree"

// outlastRequest keeps the shell from dying of the request to exit, which would
// hide its server's status. It waits for the command under way, and runs no other.
const outlastRequest = `trap 'exit $?' TERM; `

func shellCommand(line string) *proctree.Cmd {
	return proctree.Command("/bin/sh", "-c", outlastRequest+line)
}
