package proctree_test

import (
	"context"
	"log"
	"time"

	"github.com/goproctree/go-proctree/proctree"
)

func ExampleAttach() {
	const pid = 4242
	tree, err := proctree.Attach(pid, proctree.Options{Grace: 5 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	defer tree.Close()
	if err := tree.Stop(context.Background()); err != nil {
		log.Fatal(err)
	}
}
