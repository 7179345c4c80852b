// The install lane builds this program in a module of its own.
package main

import (
	"fmt"
	"log"
	"time"

	"github.com/goproctree/go-proctree/exec"
	"github.com/goproctree/go-proctree/proctree"
)

func main() {
	if err := exec.Command("true").Run(); err != nil {
		log.Fatal(err)
	}
	cmd := proctree.Command("sh", "-c", "sleep 30 & echo $!")
	cmd.Settle = 200 * time.Millisecond
	output, err := cmd.Output()
	if err != nil {
		log.Fatal(err)
	}
	if leftovers := cmd.Result().Leftovers; len(leftovers) != 1 {
		log.Fatalf("leftovers: %v, want one", leftovers)
	}
	fmt.Printf("%s", output)
}
