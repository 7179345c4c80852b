//go:build unix

package service

import "github.com/goproctree/go-proctree/proctree"

func shellCommand(line string) *proctree.Cmd { return proctree.Command("/bin/sh", "-c", line) }
