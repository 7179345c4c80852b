package pty_test

import (
	"io"
	"log"
	"os"

	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/pty"
)

func ExampleStart() {
	cmd := proctree.Command("npm", "test")
	term, err := pty.Start(cmd, pty.Size{Rows: 40, Cols: 120})
	if err != nil {
		log.Fatal(err)
	}
	defer term.Close()
	_, _ = io.Copy(os.Stdout, term) // until the tree is over
	if err := cmd.Wait(); err != nil {
		log.Print(err)
	}
}
