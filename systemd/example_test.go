package systemd_test

import (
	"context"
	"log"

	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/systemd"
)

func ExampleDelegate() {
	ctx := context.Background()

	cmd := proctree.Command("make", "-j8")
	cmd.Limits = proctree.Limits{Memory: 2 << 30, Processes: 500}
	if driver, undo, err := systemd.Delegate(ctx); err == nil {
		defer undo()
		cmd.Drivers = []proctree.Driver{driver}
	} else {
		cmd.SampledLimits = true
	}
	if err := cmd.Run(); err != nil {
		log.Print(err)
	}
}
