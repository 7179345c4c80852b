//go:build unix

package capture_test

import (
	"fmt"
	"log"

	"github.com/goproctree/go-proctree/capture"
	"github.com/goproctree/go-proctree/proctree"
)

func ExampleBuffer() {
	cmd := proctree.Command("sh", "-c", "echo begin; yes | head -n 1000000; echo 'end!!'")
	out := &capture.Buffer{Limit: 11}
	cmd.Stdout, cmd.Stderr = out, out
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
	fmt.Print(out)
	// Output:
	// begin
	// ... 2000001 bytes dropped ...
	// end!!
}

func ExampleLines() {
	cmd := proctree.Command("sh", "-c", "echo compiling; echo linking")
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		log.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	for line, err := range capture.Lines(stdout, 1000) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("build:", line.Text)
	}
	fmt.Println(cmd.Wait())
	// Output:
	// build: compiling
	// build: linking
	// <nil>
}
