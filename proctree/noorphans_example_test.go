package proctree_test

import (
	"log"
	"os/exec"

	"github.com/goproctree/go-proctree/proctree"
)

func ExampleNoOrphans() {
	if err := proctree.NoOrphans(); err != nil {
		log.Fatal(err)
	}
	// This stands for a command that some library starts. It ends with the program.
	if err := exec.Command("sh", "-c", "sleep 50 &").Run(); err != nil {
		log.Fatal(err)
	}
}
