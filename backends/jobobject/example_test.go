package jobobject_test

import (
	"fmt"

	"github.com/goproctree/go-proctree/backends/jobobject"
	"github.com/goproctree/go-proctree/proctree"
)

// A gentle stop on Windows. Other systems pass over the first driver. Run the
// program itself: a batch file such as npm.cmd would stop to ask a question.
func ExampleDriver() {
	cmd := proctree.Command("node", "server.js")
	cmd.Drivers = append([]proctree.Driver{jobobject.Driver{CtrlBreak: true}}, proctree.DefaultDrivers()...)
	if err := cmd.Run(); err != nil {
		fmt.Println(err)
	}
}

func ExampleDriver_Name() {
	fmt.Println(jobobject.Driver{}.Name())
	// Output: jobobject
}
