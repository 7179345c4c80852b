package proctree_test

import (
	"log"

	"github.com/goproctree/go-proctree/proctree"
)

func ExampleCleanup() {
	cmd := proctree.Command("docker", "compose", "up")
	cmd.Cleanup = []proctree.Cleanup{{Args: []string{"docker", "compose", "down"}}}
	if err := cmd.Run(); err != nil {
		log.Print(err)
	}
}
