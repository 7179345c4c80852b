package container_test

import (
	"context"
	"log"

	"github.com/goproctree/go-proctree/container"
	"github.com/goproctree/go-proctree/proctree"
)

func ExampleTie() {
	ctx := context.Background()

	cmd := proctree.CommandContext(ctx, "docker", "run", "--rm", "busybox", "sleep", "30")
	container.Tie(cmd)
	if err := cmd.Run(); err != nil {
		log.Print(err)
	}
}
